//! An error as an answer: a status, and JSON that says why.

use std::fmt::Display;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use crate::error::StreamsError;

pub(crate) struct Failure {
    pub status: StatusCode,
    pub body: Reason,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reason {
    pub error: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    standbys: Vec<String>,
}

impl Failure {
    pub fn new(status: StatusCode, why: impl Display) -> Self {
        Self { status, body: Reason { error: why.to_string(), ..Reason::default() } }
    }

    pub fn bad_request(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub fn unavailable(why: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, why)
    }

    pub fn internal(why: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, why)
    }
}

impl From<StreamsError> for Failure {
    fn from(error: StreamsError) -> Self {
        let why = error.to_string();
        match error {
            StreamsError::NotLocal { owner, standbys } => Self {
                status: StatusCode::MISDIRECTED_REQUEST,
                body: Reason { error: why, owner: Some(owner), standbys },
            },
            StreamsError::Query(_) => Self::bad_request(why),
            StreamsError::Restoring | StreamsError::Failed(_) => Self::unavailable(why),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(self.body)).into_response()
    }
}
