//! `WordCountQueryService` of `word-count.thrift`, over the framed transport and the binary protocol.

use std::net::SocketAddr;

use streams_core::Query;
use streams_core::prelude::*;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TMessageIdentifier, TMessageType,
    TOutputProtocol, TType,
};
use thrift::{ApplicationError, ApplicationErrorKind, TConfiguration};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::Counts;

/// No longer word fits in a record.
const LONGEST_CALL: usize = 1 << 20;

pub async fn serve(streams: Streams) -> Result<()> {
    let address: SocketAddr = streams.setting("thrift.address")?;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|cause| format!("cannot serve Thrift on {address}: {cause}; free it, or change `thrift.address`"))?;
    info!("serving Thrift on {}", listener.local_addr()?);
    let counts = streams.query::<Counts>()?;
    loop {
        match listener.accept().await {
            Ok((connection, _)) => drop(tokio::spawn(converse(connection, counts.clone()))),
            // Such as too many open files, which is no reason to stop counting.
            Err(cause) => {
                warn!("cannot accept a Thrift connection: {cause}");
                tokio::time::sleep(secs(1)).await;
            }
        }
    }
}

async fn converse(mut connection: TcpStream, counts: Query<Counts>) {
    while let Ok(length) = connection.read_u32().await {
        if let Err(error) = answer(&mut connection, length as usize, &counts).await {
            return warn!("closing a Thrift connection: {error}");
        }
    }
}

async fn answer(connection: &mut TcpStream, length: usize, counts: &Query<Counts>) -> Result<()> {
    if length > LONGEST_CALL {
        return Err("the call is too long, or the client's transport is not framed".into());
    }
    let mut frame = vec![0; length];
    connection.read_exact(&mut frame).await?;
    let (call, word) = read_call(&frame)?;
    let count = match word {
        _ if call.name != "query" => Err((ApplicationErrorKind::UnknownMethod, format!("no method `{}`", call.name))),
        None => Err((ApplicationErrorKind::ProtocolError, "`query` needs a word".to_owned())),
        Some(word) => counts.get(word).await.map_err(|error| (ApplicationErrorKind::InternalError, error.to_string())),
    };
    let reply = write_reply(call, count.map_err(|(kind, why)| ApplicationError::new(kind, why)))?;
    Ok(connection.write_all(&[&u32::try_from(reply.len())?.to_be_bytes()[..], &reply].concat()).await?)
}

fn read_call(frame: &[u8]) -> thrift::Result<(TMessageIdentifier, Option<String>)> {
    let limits = TConfiguration::builder().max_string_size(Some(LONGEST_CALL)).build()?;
    let mut input = TBinaryInputProtocol::with_config(frame, false, limits);
    let (call, mut word) = (input.read_message_begin()?, None);
    loop {
        let field = input.read_field_begin()?;
        match (field.id, field.field_type) {
            (_, TType::Stop) => return Ok((call, word)),
            (Some(1), TType::String) => word = Some(input.read_string()?),
            (_, other) => input.skip(other)?,
        }
    }
}

fn write_reply(call: TMessageIdentifier, count: Result<Option<i64>, ApplicationError>) -> thrift::Result<Vec<u8>> {
    let mut reply = Vec::new();
    let mut output = TBinaryOutputProtocol::new(&mut reply, true);
    let message_type = if count.is_ok() { TMessageType::Reply } else { TMessageType::Exception };
    output.write_message_begin(&TMessageIdentifier { message_type, ..call })?;
    match count {
        Ok(count) => {
            output.write_field_begin(&TFieldIdentifier::new("success", TType::I64, 0))?;
            output.write_i64(count.unwrap_or(0))?;
            output.write_field_stop()?;
        }
        Err(error) => thrift::Error::write_application_error_to_out_protocol(&error, &mut output)?,
    }
    Ok(reply)
}
