//! The service beside the `local` command.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

#[test]
fn the_service_answers_while_local_waits_for_the_rest_of_a_line() -> std::io::Result<()> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_word-count"));
    command.args(["local", "--input", "-", "--set", "thrift.address=127.0.0.1:0"]).env_remove("RUST_LOG");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut input, log) = (child.stdin.take().unwrap(), BufReader::new(child.stderr.take().unwrap()));
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let address = log.lines().find_map(|line| Some(line.ok()?.split_once("serving Thrift on ")?.1.to_owned()));
    input.write_all(b"yo yo\ny")?;
    assert!(output.nth(1).unwrap()?.ends_with(r#""key":"yo","value":2}"#));

    let mut connection = TcpStream::connect(address.unwrap())?;
    connection.write_all(b"\0\0\0\x1b\x80\x01\0\x01\0\0\0\x05query\0\0\0\x07\x0b\0\x01\0\0\0\x02yo\0")?;
    let mut reply = [0; 33];
    connection.read_exact(&mut reply)?;
    assert_eq!(&reply, b"\0\0\0\x1d\x80\x01\0\x02\0\0\0\x05query\0\0\0\x07\x0a\0\0\0\0\0\0\0\0\0\x02\0");

    input.write_all(b"o\n")?;
    drop(input);
    assert!(output.next().unwrap()?.ends_with(r#""key":"yo","value":3}"#));
    assert!(child.wait()?.success());
    Ok(())
}
