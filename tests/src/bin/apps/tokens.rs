//! Copies text, and logs in with short-lived tokens from a source that fails once.

use std::time::SystemTime;

use streams_core::prelude::*;
use streams_core::{Token, TokenSource};

#[topology(application_id = "tokens")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, String>,
    #[setting(default = 2)]
    failing_call: u32,
}

impl Topology for App {
    fn token_source(&self) -> Option<TokenSource> {
        let (failing_call, mut calls) = (self.failing_call, 0);
        Some(TokenSource::new(move || {
            calls += 1;
            info!("call {calls} for a token");
            if calls == failing_call {
                return Err("the issuer is down".into());
            }
            let expires = SystemTime::now() + secs(16);
            Ok(Token::new(streams_tests::unsigned_token("alice", expires), expires))
        }))
    }

    fn build(self) -> Result<()> {
        self.input.stream().to(self.output);
        Ok(())
    }
}
