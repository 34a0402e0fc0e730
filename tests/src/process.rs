//! Applications as child processes.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::{wait_for, wait_until};

/// What an operator, or a failing machine, does to a process.
#[derive(Clone, Copy, Debug)]
pub enum Signal {
    /// Ctrl-C.
    Int,
    /// An orderly stop.
    Term,
    /// A crash.
    Kill,
    /// A freeze.
    Stop,
    /// A thaw.
    Cont,
}

impl Signal {
    pub(crate) fn send(self, pid: u32) {
        let command = format!("kill -s {} {pid}", format!("{self:?}").to_uppercase());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success(), "{command} failed");
    }
}

/// Runs a tool, which must succeed, and gives what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let program = command.get_program().to_owned();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {program:?}; run tools/test: {error}"));
    let [printed, complaints] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{program:?} failed:\n{printed}{complaints}");
    printed
}

/// A command line, which can be started any number of times.
#[derive(Clone)]
pub struct Launch {
    program: PathBuf,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Launch {
    /// `program` is one of the workspace's binaries, which lie one folder above the tests', or an absolute path.
    pub(crate) fn new(program: impl AsRef<Path>, arguments: &[&str]) -> Self {
        let test = std::env::current_exe().unwrap();
        let program = test.parent().and_then(Path::parent).unwrap().join(program);
        assert!(program.exists(), "{} is not built; test with `--workspace`, as tools/test does", program.display());
        Self {
            program,
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
            variables: Vec::new(),
        }
    }

    /// Adds a setting, which overrides any earlier one.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl Display) -> Self {
        self.arguments.extend(["--set".to_owned(), format!("{name}={value}")]);
        self
    }

    /// The same, with more arguments, such as a command.
    #[must_use]
    pub fn with(&self, arguments: &[&str]) -> Self {
        let mut launch = self.clone();
        launch.arguments.extend(arguments.iter().map(|&argument| argument.to_owned()));
        launch
    }

    /// The same under a `ulimit`, such as `-f 0`. A write past the limit on files' size fails, as on a full disk.
    #[must_use]
    pub fn limited(&self, limit: &str) -> Self {
        // The log is a file too, so a process without the limit writes it.
        let script = format!(r#"exec > >(cat) 2>&1; trap '' XFSZ; ulimit {limit} && exec "$0" "$@""#);
        let mut arguments = vec!["-c".to_owned(), script, self.program.display().to_string()];
        arguments.extend_from_slice(&self.arguments);
        Self { program: "bash".into(), arguments, variables: self.variables.clone() }
    }

    /// Sets an environment variable.
    #[must_use]
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Runs it to its end, checks that it succeeded, and returns all that it printed.
    #[track_caller]
    pub fn output(&self) -> String {
        let mut process = self.start();
        assert_eq!(process.exit_code(), Some(0));
        process.log()
    }

    /// Starts the process, without waiting for anything.
    pub fn start(&self) -> Process {
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        let mut command = Command::new(&self.program);
        command.envs(self.variables.iter().cloned());
        command.args(&self.arguments).stdin(Stdio::null()).stdout(output()).stderr(output());
        Process { child: command.spawn().unwrap(), log }
    }
}

/// Killed when dropped. If the test is failing, the end of its log is printed.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Sends a signal, without waiting for its effect.
    pub fn signal(&self, signal: Signal) {
        signal.send(self.child.id());
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Everything that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Waits for a line with `text`, and gives the rest of it.
    #[track_caller]
    pub fn logged_after(&self, text: &str) -> String {
        wait_for(text, || Some(self.log().split_once(text)?.1.split_once('\n')?.0.to_owned()))
    }

    /// Waits until it has printed `text`.
    #[track_caller]
    pub fn await_log(&self, text: &str) {
        wait_until(&format!("the log to say {text:?}"), || self.log().contains(text));
    }

    /// The most bytes that it has had resident.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kibibytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        kibibytes.unwrap().parse::<usize>().unwrap() * 1024
    }

    /// Its user and system time so far, to a hundredth of a second. It needs Linux.
    pub fn cpu_time(&self) -> Duration {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        let ticks: u64 = stat.split(' ').skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
        Duration::from_millis(10 * ticks)
    }

    /// Whether it has yet to exit.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for its exit code, which is `None` if a signal ended it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("the process to exit", || self.child.try_wait().unwrap()).code()
    }

    /// Stops it with SIGTERM, and checks that it exits cleanly.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal(Signal::Term);
        assert_eq!(self.exit_code(), Some(0));
    }

    /// Ends it with SIGKILL, and checks that it was still running.
    #[track_caller]
    pub fn kill(mut self) {
        self.child.kill().unwrap();
        assert_eq!(self.exit_code(), None);
    }

    /// Checks that it fails, with every one of `texts` in its last words.
    #[track_caller]
    pub fn assert_fails_with(mut self, texts: &[&str]) {
        assert_eq!(self.exit_code(), Some(1));
        // Under a limit, the log can lag behind the process.
        let error = wait_for("an error to be printed", || {
            let log = format!("\n{}", self.log());
            log.rfind("\nerror: ").filter(|_| log.ends_with('\n')).map(|start| log[start..].to_owned())
        });
        texts.iter().for_each(|text| assert!(error.contains(text), "{text:?} is not in {error:?}"));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- process {} ---\n{}", self.child.id(), lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}
