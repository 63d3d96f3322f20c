//! A judge that needs no model: a response is correct if it holds the gold.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

/// A chat endpoint that takes the API key `judge-key`.
pub struct SimpleJudge {
    pub endpoint: String,
    /// How many more verdicts it gives before its replies become unreadable.
    pub verdicts_left: Arc<AtomicUsize>,
}

impl SimpleJudge {
    pub async fn start(address: IpAddr, verdicts: usize) -> Self {
        let verdicts_left = Arc::new(AtomicUsize::new(verdicts));
        let left = verdicts_left.clone();
        let reply = async move |headers: HeaderMap, Json(body): Json<Value>| {
            if headers.get("authorization").is_none_or(|key| key != "Bearer judge-key") {
                return Err(StatusCode::UNAUTHORIZED);
            }
            let case: Value =
                serde_json::from_str(body["messages"][1]["content"].as_str().unwrap()).unwrap();
            let holds_gold =
                case["response"].as_str().unwrap().contains(case["gold"][0].as_str().unwrap());
            let said = match left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
                Ok(_) if holds_gold => "correct",
                Ok(_) => "incorrect",
                Err(_) => "I would rather not say.",
            };
            Ok(Json(json!({"choices": [{"message": {"content": said}}]})))
        };
        let listener = tokio::net::TcpListener::bind((address, 0)).await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, Router::new().route("/v1/chat/completions", post(reply)))
                .into_future(),
        );
        Self { endpoint, verdicts_left }
    }
}
