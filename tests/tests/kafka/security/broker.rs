//! A broker with a listener for each kind of security, and the certificates for it.

use std::net::TcpListener;
use std::process::Command;

use streams_tests::{Launch, PrivateBroker, Scenario, kafka_script};
use tempfile::TempDir;

/// Every password and passphrase begins with this, so that one search finds any of them in a log.
pub const SECRET: &str = "hunter2";

#[derive(Clone, Copy, Debug)]
pub enum Listener {
    Tls,
    MutualTls,
    /// Its certificate is trusted, but is for another name.
    Misnamed,
    SaslTls,
    SaslClear,
}

const LISTENERS: [(Listener, &str); 5] = [
    (Listener::Tls, "SSL"),
    (Listener::MutualTls, "SSL"),
    (Listener::Misnamed, "SSL"),
    (Listener::SaslTls, "SASL_SSL"),
    (Listener::SaslClear, "SASL_PLAINTEXT"),
];

/// Every user may do anything, but `limited`, who may do only what is granted.
pub struct SecuredBroker {
    broker: PrivateBroker,
    addresses: [String; 5],
    files: TempDir,
}

impl SecuredBroker {
    pub fn start() -> Self {
        let files = make_certificates();
        let folder = files.path().display();
        let sockets = LISTENERS.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = sockets.map(|socket| socket.local_addr().unwrap().to_string());
        let name = |listener: Listener| format!("{listener:?}").to_uppercase();
        let listeners = LISTENERS.map(|(listener, _)| format!("{}://{}", name(listener), addresses[listener as usize]));
        let protocols = LISTENERS.map(|(listener, protocol)| format!("{}:{protocol}", name(listener))).join(",");
        let module = "org.apache.kafka.common.security";
        let plain = format!(
            r#"{module}.plain.PlainLoginModule required user_alice="{SECRET}+/=" user_limited="{SECRET}-limited";"#
        );
        let properties = format!(
            r#"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,{protocols}
            authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
            super.users=User:ANONYMOUS;User:alice;User:CN=client
            num.network.threads=1
            ssl.keystore.type=PEM
            ssl.keystore.location={folder}/broker.both.pem
            ssl.truststore.type=PEM
            ssl.truststore.location={folder}/ca.pem
            listener.name.mutualtls.ssl.client.auth=required
            listener.name.misnamed.ssl.keystore.location={folder}/client.both.pem
            listener.name.saslclear.sasl.enabled.mechanisms=PLAIN
            listener.name.saslclear.plain.sasl.jaas.config={plain}
            listener.name.sasltls.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
            listener.name.sasltls.plain.sasl.jaas.config={plain}
            listener.name.sasltls.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule required;
            listener.name.sasltls.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
            listener.name.sasltls.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \
                unsecuredLoginStringClaim_sub="broker";
            connections.max.reauth.ms=3600000"#
        );
        let users = [256, 512].map(|bits| format!("--add-scram SCRAM-SHA-{bits}=[name=alice,password={SECRET}-scram]"));
        let variables = [
            ("BROKER_PROPERTIES", properties),
            ("BROKER_LISTENERS", listeners.join(",")),
            ("BROKER_FORMAT_OPTIONS", users.join(" ")),
        ];
        Self { broker: PrivateBroker::start_with(&variables), addresses, files }
    }

    /// The test itself goes through the plain listener.
    pub fn scenario(&self) -> Scenario {
        Scenario::on(&self.broker.address)
    }

    pub fn address(&self, listener: Listener) -> &str {
        &self.addresses[listener as usize]
    }

    pub fn file(&self, name: &str) -> String {
        self.files.path().join(name).display().to_string()
    }

    /// An application that trusts the broker, and logs all that it can.
    pub fn app(&self, scenario: &Scenario, name: &str, listener: Listener) -> Launch {
        let launch = scenario.app(name, "disk").variable("RUST_LOG", "trace").set("debug", "all");
        launch
            .set("bootstrap.servers", self.address(listener))
            .set("security.protocol", LISTENERS[listener as usize].1)
            .set("ssl.truststore.location", self.file("ca.pem"))
            .set("num.stream.threads", 1)
            // Longer than a test waits, so no error can come from merely running out of time.
            .set("socket.connection.setup.timeout.ms", 300_000)
    }

    /// Each line is the rest of a `kafka-acls.sh` command.
    pub fn grant(&self, user: &str, lines: &[&str]) {
        let classpath = String::from_utf8(kafka_script().arg("classpath").output().unwrap().stdout).unwrap();
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/security/Grant.java");
        let mut java = Command::new("java");
        succeed(
            java.args(["-XX:TieredStopAtLevel=1", "-cp", classpath.trim(), source, &self.broker.address, user])
                .args(lines),
        );
    }
}

/// An authority, a broker and a client that it has signed, and a stranger who has signed for itself.
pub fn make_certificates() -> TempDir {
    let files = TempDir::new().unwrap();
    let openssl = |line: String| succeed(Command::new("openssl").args(line.split_whitespace()).current_dir(&files));
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
    let for_loopback = format!("{signed} -addext subjectAltName=IP:127.0.0.1");
    for (name, options) in [("ca", ""), ("stranger", ""), ("broker", &for_loopback), ("client", signed)] {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout {name}.key");
        openssl(format!("req -x509 {key} -subj /CN={name} -days 2 -out {name}.pem {options}"));
        let parts = ["key", "pem"].map(|part| std::fs::read(files.path().join(format!("{name}.{part}"))).unwrap());
        std::fs::write(files.path().join(format!("{name}.both.pem")), parts.concat()).unwrap();
    }
    openssl(format!("pkcs12 -export -in client.pem -inkey client.key -out client.p12 -passout pass:{SECRET}-store"));
    openssl(format!("pkcs8 -topk8 -in client.key -out client.locked.key -passout pass:{SECRET}-key"));
    files
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&printed));
}
