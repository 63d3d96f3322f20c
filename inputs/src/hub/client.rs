//! HTTP to the Hugging Face hub, or to a mirror of it.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{Client, Response, StatusCode, header};
use thinkcap_error::is_permanent;
use url::Url;

/// The hub's address and our standing with it. Not `Debug`, because it holds the token.
pub(crate) struct Hub {
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
    /// The cache of the hub's own client, which may hold a file already.
    pub other_cache: Option<PathBuf>,
    /// Before the first retry. Each later pause is twice the one before.
    pub pause: Duration,
    pub client: OnceLock<Client>,
}

const RETRIES: u32 = 5;
/// The hub counts requests in windows of this length.
const RATE_WINDOW: Duration = Duration::from_secs(300);

/// The hub has had too many requests, and takes more after this long.
#[derive(Debug, thiserror::Error)]
#[error("the hub's rate limit is reached for {} s; a token (HF_TOKEN) raises it", .0.as_secs())]
struct RateLimited(Duration);

/// From `RateLimit: "api";r=0;t=55`, or else from `Retry-After`.
fn rate_limit(response: &Response) -> Option<RateLimited> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let reset = header("ratelimit")
        .and_then(|limit| limit.split([';', ',']).find_map(|part| part.trim().strip_prefix("t=")));
    let seconds = reset.or(header("retry-after"))?.trim().parse().ok()?;
    Some(RateLimited(Duration::from_secs(seconds).min(RATE_WINDOW)))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A file or folder of the hub's own client: where the variable says, or else in `HF_HOME`.
fn clients_own(name: &str, usually: &str) -> Option<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    path(name).or_else(|| Some(home()?.join(usually)))
}

impl Hub {
    /// Reads the variables that the hub's own client reads.
    pub fn from_env() -> Self {
        let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN"));
        let saved_token = || std::fs::read_to_string(clients_own("HF_TOKEN_PATH", "token")?).ok();
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: token.or_else(saved_token).map(|token| token.trim().to_owned()),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            other_cache: clients_own("HF_HUB_CACHE", "hub"),
            pause: Duration::from_millis(500),
            client: OnceLock::new(),
        }
    }

    pub(super) fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Result<Url> {
        let wrong = || permanent!("HF_ENDPOINT is not an address; start it with https://");
        let mut url = Url::parse(&self.endpoint).map_err(|_| wrong())?;
        url.path_segments_mut().map_err(|()| wrong())?.pop_if_empty().extend(segments);
        Ok(url)
    }

    /// One try. Its errors leave out addresses, which may be signed or hold a password.
    pub(super) async fn get(&self, url: &Url, from_byte: u64) -> Result<Response> {
        if self.offline {
            return Err(permanent!("it is not in the cache; unset HF_HUB_OFFLINE to fetch it"));
        }
        let mut request = self.client()?.get(url.clone());
        if let Some(token) = self.token.as_ref().filter(|token| !token.is_empty()) {
            request = request.bearer_auth(token);
        }
        if from_byte > 0 {
            request = request.header(header::RANGE, format!("bytes={from_byte}-"));
        }
        let response = request.send().await.map_err(|error| match error.is_builder() {
            true => permanent!("HF_TOKEN or HF_ENDPOINT is malformed; check them"),
            false => anyhow!(error.without_url())
                .context("the hub cannot be reached; check the network, or set HF_ENDPOINT"),
        })?;
        match response.status() {
            status if status.is_success() => Ok(response),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(permanent!(
                "the hub answered {status}; check the name, and if it is gated or private, accept \
                 its terms and give a token that may read it (HF_TOKEN)"
            )),
            StatusCode::NOT_FOUND => {
                Err(permanent!("the hub does not have it; check the name and the revision"))
            }
            StatusCode::TOO_MANY_REQUESTS if let Some(limit) = rate_limit(&response) => {
                Err(limit.into())
            }
            status => Err(anyhow!("the hub answered {status}")),
        }
    }

    pub(super) async fn retrying<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        for retry in 0..RETRIES {
            let error = match attempt().await {
                Err(error) if !is_permanent(&error) => error,
                result => return result,
            };
            tracing::warn!("{error:#}; trying again");
            let wait = error.downcast_ref().map_or(Duration::ZERO, |RateLimited(wait)| *wait);
            tokio::time::sleep(wait + self.pause * (1 << retry)).await;
        }
        attempt().await
    }

    /// Built on first use, since loading the system's certificates is slow and may fail.
    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        crate::store::install_tls();
        let client = Client::builder()
            .user_agent(concat!("thinkcap/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(120))
            .build()
            .context("setting up HTTPS; are the system's CA certificates installed?")?;
        Ok(self.client.get_or_init(|| client))
    }
}
