//! Sorts librdkafka's errors by what their caller should do.

use std::fmt::Display;

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::native::{Owned, text};
use crate::broker::BrokerError;

const CERTIFICATE_ALERTS: &[&str] = &["alert bad certificate", "alert certificate", "alert unknown ca"];

/// An error as librdkafka reports it.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub code: Code,
    pub text: String,
}

impl Failure {
    /// `text` may be empty.
    pub fn check(code: c::rd_kafka_resp_err_t, text: impl FnOnce() -> String) -> Result<(), Self> {
        if code == c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
            return Ok(());
        }
        // SAFETY: every code has a static description.
        let standard = || unsafe { self::text(c::rd_kafka_err2str(code)) }.into_owned();
        Err(Self { code: code.into(), text: Some(text()).filter(|text| !text.is_empty()).unwrap_or_else(standard) })
    }

    pub fn check_code(code: c::rd_kafka_resp_err_t) -> Result<(), Self> {
        Self::check(code, String::new)
    }

    /// # Safety
    /// `error` must be null or valid.
    pub unsafe fn check_borrowed(error: *const c::rd_kafka_error_t) -> Result<(), Self> {
        if error.is_null() {
            return Ok(());
        }
        unsafe { Self::check(c::rd_kafka_error_code(error), || text(c::rd_kafka_error_string(error)).into_owned()) }
    }

    /// # Safety
    /// `error` must be null, or the caller's to free.
    pub unsafe fn check_owned(error: *mut c::rd_kafka_error_t) -> Result<(), Self> {
        unsafe {
            Owned::try_new(error, c::rd_kafka_error_destroy).map_or(Ok(()), |error| Self::check_borrowed(error.get()))
        }
    }

    pub fn timed_out() -> Self {
        Self { code: Code::OperationTimedOut, text: "the broker did not answer in time".to_owned() }
    }

    /// For a question, or a change that can be repeated.
    pub fn while_asking(&self, to: impl Display) -> BrokerError {
        self.sort(to, BrokerError::Unavailable)
    }

    /// For a step of a transaction.
    pub fn while_writing(&self, to: impl Display) -> BrokerError {
        self.sort(to, if self.is_outage() { BrokerError::Unavailable } else { BrokerError::Aborted })
    }

    fn sort(&self, to: impl Display, otherwise: fn(String) -> BrokerError) -> BrokerError {
        let message = format!("could not {to}: {}", self.text.trim_end_matches('.'));
        match self.remedy() {
            Some(remedy) => BrokerError::Fatal(format!("{message}; {remedy}")),
            None => otherwise(message),
        }
    }

    fn is_outage(&self) -> bool {
        matches!(
            self.code,
            Code::OperationTimedOut
                | Code::MessageTimedOut
                | Code::TimedOutQueue
                | Code::RequestTimedOut
                | Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::WaitingForCoordinator
                | Code::CoordinatorNotAvailable
                | Code::NotEnoughReplicas
                | Code::NotEnoughReplicasAfterAppend
        )
    }

    /// What the user must do, if trying again cannot help.
    pub fn remedy(&self) -> Option<&'static str> {
        let says = |signs: &[&str]| signs.iter().any(|sign| self.text.contains(sign));
        Some(match self.code {
            Code::SSL if says(&["certificate verify failed", "Failed to verify broker certificate"]) => {
                "the broker's certificate is not trusted, has expired, or is for another name: give its authority's \
                 certificate in `ssl.truststore.location`, and connect by a name that it has"
            }
            // With TLS 1.3, the broker's verdict comes after the handshake.
            Code::SSL | Code::BrokerTransportFailure if says(CERTIFICATE_ALERTS) => {
                "the broker wants a client certificate that it trusts: give one in `ssl.keystore.location`"
            }
            // The client tries again, and its last token may still be good.
            Code::Authentication if says(&["Failed to acquire SASL OAUTHBEARER token"]) => return None,
            Code::Authentication if says(&["invalid_token", "insufficient_scope"]) => {
                "the broker refuses the token: check its issuer, audience, scope and expiry"
            }
            // A connection lost during a login has this code too, with the client's own text.
            Code::Authentication if self.text.contains("Local: ") => return None,
            Code::Authentication | Code::SaslAuthenticationFailed | Code::UnsupportedSASLMechanism => {
                "check `security.protocol`, `sasl.mechanism`, the user name and the password"
            }
            Code::TopicAuthorizationFailed => "grant this user the ACLs that the `topics` command lists",
            Code::GroupAuthorizationFailed => "grant this user the ACLs on the group that the `topics` command lists",
            Code::TopicDeletionDisabled => "set the broker's `delete.topic.enable`",
            Code::ClusterAuthorizationFailed => "grant this user that operation on the cluster",
            Code::TransactionalIdAuthorizationFailed => {
                "grant this user Write on the transactional ids that begin with `application.id`"
            }
            Code::InvalidTransactionTimeout => {
                "lower `transaction.timeout.ms` to the broker's `transaction.max.timeout.ms`"
            }
            Code::InvalidSessionTimeout => {
                "set `session.timeout.ms` between the broker's `group.min.session.timeout.ms` and \
                 `group.max.session.timeout.ms`"
            }
            Code::InconsistentGroupProtocol | Code::InvalidGroupId => {
                "stop the group's other kinds of clients, such as Kafka Streams, or choose another `application.id`"
            }
            Code::GroupMaxSizeReached => "run fewer instances, or raise the broker's `group.max.size`",
            Code::OffsetMetadataTooLarge => "raise the broker's `offset.metadata.max.bytes`",
            Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => {
                "raise the topic's `max.message.bytes`, or lower `batch.size` and `max.request.size` to it"
            }
            Code::InvalidRecord => "a compacted topic needs a key on every record",
            Code::InvalidTimestamp => {
                "correct the record's timestamp, or raise the topic's `message.timestamp.after.max.ms` or \
                 `message.timestamp.before.max.ms`"
            }
            Code::InvalidTopic => "a topic's name is up to 249 letters, digits, dots, dashes and underscores",
            Code::InvalidReplicationFactor => "set `replication.factor` to no more than the number of brokers",
            Code::InvalidPartitions | Code::InvalidConfig | Code::PolicyViolation => {
                "create the topic yourself, as the cluster allows"
            }
            Code::UnsupportedFeature | Code::UnsupportedVersion => "use Kafka 2.5 or newer",
            Code::BadCompression | Code::BadMessage | Code::NotImplemented => {
                "the data there is damaged or unreadable; move the group's offset past it"
            }
            _ => return None,
        })
    }
}
