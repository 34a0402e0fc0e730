//! Settings files and logins, damaged.

use super::tests::{file, read};
use super::{jaas, parse};

const SECRET: &str = "Zq8hunter2Xw";
const FILES: &[&str] = &[
    "# Times\ncommit.interval.ms=500\ntransaction.timeout.ms=9000\nsession.timeout.ms=45000\nheartbeat.interval.ms=300\n\
     max.poll.interval.ms=300000\nwatermark.idle.timeout.ms=50\ntimestamp.max.ahead.ms=7\nstate.cleanup.delay.ms=6",
    "num.stream.threads=2\nstatic.shards=3\nstatic.shard=1\nreplication.factor=3\nstate.memory.max.bytes=2000000\n\
     http.address=127.0.0.1:8080\napplication.server=localhost:8080\nprocessing.guarantee=at_least_once",
    "producer.linger.ms=5\r\nbuffer.memory=33554432\r\nmax.request.size=2000000\r\ndelivery.timeout.ms=120000\r\n\
     consumer.fetch.max.bytes=1000000\r\nrequest.timeout.ms=30000\r\nbatch.size=16384\r\ncompression.type=zstd",
    "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nssl.truststore.location=ca.pem\n\
     sasl.jaas.config=a.PlainLoginModule required \\\n  username='m\\u00e9' password=\"Zq8hunter2Xw\";\n\
     ssl.keystore.key=-----BEGIN KEY----- AAAA -----END KEY-----",
];

#[test]
fn fuzz_a_settings_file_is_read_or_refused() {
    FILES.iter().for_each(|valid| drop(file(valid).and_then(read).unwrap()));
    streams_fuzz::bytes(FILES, |bytes| {
        if let Ok(settings) = file(bytes).and_then(read) {
            assert!(settings.heartbeat_interval < settings.session_timeout);
        }
    });
}

#[test]
fn fuzz_a_damaged_login_sets_only_sasl_and_no_value_is_printed() {
    let logins = [
        format!("a.ScramLoginModule required username=me password='{SECRET}';"),
        format!("a.OAuthBearerLoginModule required clientId=\"é\" clientSecret=\"\\101{SECRET}\" extension_a=1;"),
    ];
    streams_fuzz::text(&logins, |login| {
        let mut translated = jaas::translate(login).into_iter().flatten();
        assert!(translated.all(|(name, _)| name.contains("sasl.")));
        let messages = [
            parse::<Vec<std::net::IpAddr>>(Some(login)).err(),
            parse::<Option<Vec<u8>>>(Some(login)).err(),
            parse::<super::Guarantee>(Some(login)).err(),
        ];
        messages.iter().flatten().for_each(|message| assert!(!message.to_string().contains(SECRET), "{message}"));
    });
}

#[test]
fn a_long_file_of_something_else_is_refused_in_a_short_message() {
    let message = file("id=7, name=Ada\n".repeat(20_000)).and_then(read).err().unwrap().to_string();
    assert!(message.lines().count() < 60 && message.ends_with("is this the right file?"), "{message:.5000}");
}

#[test]
fn fuzz_any_password_survives_quoting() {
    streams_fuzz::text(&[r#"a+b/c= ;\"d' password="x"#], |password| {
        let quoted = password.replace('\\', r"\\").replace('"', "\\\"");
        let login = jaas::translate(&format!("PlainLoginModule required password=\"{quoted}\" username=me;"));
        assert_eq!(login.unwrap(), [("sasl.username", "me".to_owned()), ("sasl.password", password.to_owned())]);
    });
}

#[test]
fn escapes_are_javas_and_an_extension_stays_one_item() {
    let login =
        r#"OAuthBearerLoginModule required clientSecret="\t\n\101\477\8\q" extension_a="1,b=\\2" extension_c=3;"#;
    let values: Vec<_> = jaas::translate(login).unwrap().into_iter().map(|(_, value)| value).collect();
    assert_eq!(values, ["\t\nA'78q", r"a=1\,b=\\2,c=3"]);
}
