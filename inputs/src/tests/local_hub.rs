//! Serves the hub's three calls for one repository under any name.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Places;
use crate::hub::Hub;

/// Each commit's files, oldest first, and the errors to show.
#[derive(Default)]
pub struct Script {
    pub commits: Vec<BTreeMap<String, String>>,
    pub requests: Vec<String>,
    pub token: Option<&'static str>,
    pub outages: usize,
    pub limited_until: Option<std::time::Instant>,
    pub corruptions: usize,
    /// Drops each download's connection after so many bytes.
    pub cut_after: Option<usize>,
}

pub struct LocalHub {
    pub hub: Hub,
    pub places: Places,
    script: Arc<Mutex<Script>>,
    _folder: tempfile::TempDir,
}

pub fn commit(number: usize) -> String {
    format!("{number:040}")
}

impl LocalHub {
    pub async fn start(files: &[(&str, &str)]) -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}/mirror/", listener.local_addr().unwrap());
        let routes = axum::Router::new().fallback(serve).with_state(script.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().join("base");
        std::fs::create_dir(&base).unwrap();
        let places = Places { cache: folder.path().join("cache"), ..Places::local(&base) };
        let pause = Duration::from_millis(1);
        let hub = Hub {
            endpoint,
            token: None,
            offline: false,
            other_cache: Some(folder.path().join("other")),
            pause,
            client: Default::default(),
        };
        let local = Self { hub, places, script, _folder: folder };
        local.push(files);
        local
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn push(&self, files: &[(&str, &str)]) {
        let files = files.iter().map(|&(path, text)| (path.into(), text.into()));
        self.script().commits.push(files.collect());
    }

    pub fn requests_for(&self, part: &str) -> usize {
        self.script().requests.iter().filter(|path| path.contains(part)).count()
    }
}

async fn serve(State(script): State<Arc<Mutex<Script>>>, request: Request) -> Response {
    let mut script = script.lock().unwrap();
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap());
    script.requests.push(request.uri().path().to_owned());
    if script.limited_until.is_some_and(|until| std::time::Instant::now() < until) {
        return (StatusCode::TOO_MANY_REQUESTS, [("ratelimit", "\"api\";r=0;t=1")]).into_response();
    }
    if script.outages > 0 {
        script.outages -= 1;
        return StatusCode::BAD_GATEWAY.into_response();
    }
    if script.token.is_some_and(|token| header("authorization") != Some(&format!("Bearer {token}")))
    {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let path: Vec<_> = request.uri().path().split('/').skip(2).collect();
    match path[..] {
        ["api", _, _, _, "revision", "main"] => {
            axum::Json(json!({"sha": commit(script.commits.len() - 1)})).into_response()
        }
        ["api", _, _, _, "revision", "refs%2Fpr%2F1"] => {
            axum::Json(json!({"sha": commit(0)})).into_response()
        }
        ["api", _, _, _, "tree", commit] => {
            page(&script.commits[commit.parse::<usize>().unwrap()], request.uri().query())
        }
        ["datasets", _, _, "resolve", commit, ref file @ ..]
        | [_, _, "resolve", commit, ref file @ ..] => {
            let mut text =
                script.commits[commit.parse::<usize>().unwrap()][&file.join("/")].clone();
            if script.corruptions > 0 {
                script.corruptions -= 1;
                text.replace_range(..1, "!");
            }
            download(text, header("range"), script.cut_after)
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn page(files: &BTreeMap<String, String>, query: Option<&str>) -> Response {
    let cursor = query.and_then(|query| query.split_once("cursor=")?.1.parse().ok()).unwrap_or(0);
    let entries = files.iter().skip(cursor).take(3).map(|(path, text)| {
        let blob = hex::encode(sha1::Sha1::digest(format!("blob {}\0{text}", text.len())));
        let is_large = path.ends_with(".safetensors") || path.ends_with(".gguf");
        let lfs = is_large.then(|| json!({"oid": hex::encode(Sha256::digest(text))}));
        json!({"type": "file", "path": path, "size": text.len(), "oid": blob, "lfs": lfs})
    });
    let relation = if cursor + 3 < files.len() { "next" } else { "last" };
    let link = format!("<http://127.0.0.1:1/tree?cursor={}>; rel=\"{relation}\"", cursor + 3);
    ([("link", link)], axum::Json(entries.collect::<Vec<_>>())).into_response()
}

fn download(text: String, range: Option<&str>, cut_after: Option<usize>) -> Response {
    let start =
        range.map(|range| range.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap());
    let status = if start.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let rest = &text[start.unwrap_or(0)..];
    let Some(cut) = cut_after.filter(|&cut| cut < rest.len()) else {
        return (status, rest.to_owned()).into_response();
    };
    let chunks =
        futures::stream::iter([Ok(rest[..cut].to_owned()), Err("cut")]).then(|chunk| async {
            tokio::task::yield_now().await;
            chunk
        });
    (status, Body::from_stream(chunks)).into_response()
}
