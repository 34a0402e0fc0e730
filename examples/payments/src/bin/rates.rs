//! Stands in for a service that converts amounts to euros. Usage: `rates ADDRESS`.

use axum::extract::Query;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

#[derive(Deserialize)]
struct Amount {
    cents: i64,
    currency: String,
}

#[derive(Serialize)]
struct Quote {
    euro_cents: i64,
}

async fn convert(Query(amount): Query<Amount>) -> Result<Json<Quote>, StatusCode> {
    let percent = match amount.currency.as_str() {
        "EUR" => 100,
        "GBP" => 115,
        "USD" => 90,
        _ => return Err(StatusCode::UNPROCESSABLE_ENTITY),
    };
    let euro_cents = amount.cents.checked_mul(percent).ok_or(StatusCode::UNPROCESSABLE_ENTITY)? / 100;
    Ok(Json(Quote { euro_cents }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args().nth(1).ok_or("give an address to listen on, such as 127.0.0.1:8081")?;
    let listener = TcpListener::bind(address).await?;
    println!("serving http://{}/euros", listener.local_addr()?);
    Ok(axum::serve(listener, Router::new().route("/euros", get(convert))).await?)
}
