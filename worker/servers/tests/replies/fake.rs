//! A server whose completions a test scripts. Its other replies are those of a sound one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{StatusCode, Uri};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use thinkcap_engine::{Engine, Request, Sampling, Token};
use thinkcap_error::is_permanent;
use thinkcap_servers::{Kind, Options, ServerEngine};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

pub const STOP: Token = 2;
pub const KEY: &str = "sk-very-secret";

/// In a stream, stands for the server going quiet for good.
pub const HANG: &str = "hang";

/// A status and a body. An array is streamed, with an event for each of its values.
pub type Answer = (u16, Value);

pub struct Fake {
    pub options: Options,
    /// The bodies of the completion calls, starting with the one that checks the server.
    calls: Arc<Mutex<Vec<Value>>>,
    /// Where it says that its weights came from.
    pub weights: Arc<Mutex<&'static str>>,
    _runtime: Runtime,
}

impl Fake {
    /// `complete` is given the number of the completion call, from 0, and its body.
    pub fn new(
        kind: Kind,
        complete: impl Fn(usize, &Value) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let (seen, complete) = (calls.clone(), Arc::new(complete));
        let weights = Arc::new(Mutex::new("org/model"));
        let said = weights.clone();
        let handler = move |uri: Uri, body: Bytes| async move {
            let (status, reply) = match uri.path() {
                "/v1/completions" | "/generate" | "/completion" => {
                    let mut seen = seen.lock().unwrap();
                    seen.push(serde_json::from_slice(&body).unwrap());
                    complete(seen.len() - 1, &seen[seen.len() - 1])
                }
                path => describe(path, &said.lock().unwrap()),
            };
            (StatusCode::from_u16(status).unwrap(), send(reply))
        };
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let options = Options {
            kind,
            url: format!("http://{}", listener.local_addr().unwrap()),
            model: "org/model".into(),
            api_key: Some(KEY.into()),
            ca_pem: None,
            longest: 1000,
            sample_ids: vec![7, 8],
            start_deadline: Duration::from_secs(60),
            quiet: Duration::from_secs(60),
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { options, calls, weights, _runtime: runtime }
    }

    pub fn calls(&self) -> Vec<Value> {
        self.calls.lock().unwrap().clone()
    }

    pub fn connect(&self) -> anyhow::Result<ServerEngine> {
        ServerEngine::connect(self.options.clone())
    }

    /// Connects, and takes one request to its end.
    pub fn sample(&self, max_new: u32) -> anyhow::Result<Vec<Token>> {
        let mut engine = self.connect()?;
        engine.submit(request(max_new));
        let mut tokens = Vec::new();
        loop {
            for progress in engine.step()? {
                tokens.extend(progress.tokens);
                if progress.finished {
                    return Ok(tokens);
                }
            }
        }
    }

    /// The message of a failure that no retry could heal.
    pub fn refusal(&self, max_new: u32) -> String {
        let error = self.sample(max_new).unwrap_err();
        assert!(is_permanent(&error), "{error:#}");
        format!("{error:#}")
    }
}

/// Events go out in pieces that do not end where they do, among comments.
fn send(reply: Value) -> Body {
    let Value::Array(events) = reply else { return format!("{reply:#}").into() };
    let hangs = events.last().is_some_and(|last| last == HANG);
    let events = events.iter().filter(|event| *event != HANG);
    let text: String = events.map(|event| format!(": ping\r\ndata: {event}\r\n\r\n")).collect();
    let pieces: Vec<_> = text.as_bytes().chunks(1001).map(<[u8]>::to_vec).collect();
    let pings = stream::repeat(()).take(if hangs { usize::MAX } else { 0 }).then(|()| async {
        tokio::time::sleep(Duration::from_millis(20)).await;
        b": ping\n\n".to_vec()
    });
    Body::from_stream(stream::iter(pieces).chain(pings).map(Ok::<_, std::io::Error>))
}

fn describe(path: &str, weights: &str) -> Answer {
    let reply = match path {
        "/v1/models" => {
            json!({"data": [{"id": "org/model", "root": weights, "max_model_len": 40960}]})
        }
        "/server_info" => {
            json!({"max_total_num_tokens": 2049, "max_req_input_len": 2048, "status": "ready"})
        }
        "/props" => {
            json!({"default_generation_settings": {"n_ctx": 4096}, "total_slots": 2, "model_path": weights})
        }
        "/tokenize" | "/v1/tokenize" => json!({"tokens": [7, 8], "count": 2}),
        "/detokenize" => json!({"content": "</think>"}),
        _ => return (404, json!({})),
    };
    (200, reply)
}

pub fn request(max_new: u32) -> Request {
    let sampling = Sampling { temperature: 0.6, top_p: 0.95, top_k: 0 };
    Request {
        id: 1,
        context: vec![7],
        max_new,
        stop: [STOP].into(),
        sampling,
        stream: 1,
        prompt_length: 0,
        brief: false,
    }
}

/// As many tokens as `limit` asks for, none of which stops.
pub fn filler(limit: &Value) -> Vec<Token> {
    vec![5; limit.as_u64().unwrap() as usize]
}
