//! JSON over HTTP, with retries, and with errors that hold no credential.

use std::error::Error;
use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Certificate, Client, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;
use thinkcap_error::Permanent;
use tokio::time::{Instant, sleep, timeout};
use url::{Host, Url};

use crate::Options;
use crate::events::Cut;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A server that is up and keeps failing is not waited for as long as one that is starting.
pub const MOST_FAULTS: u32 = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// vLLM closes an idle connection after five seconds, and a request that races with that fails.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);
const QUOTED_CHARS: usize = 400;

pub struct Http {
    client: Client,
    base: Url,
    api_key: Option<String>,
    patience: Duration,
    pub quiet: Duration,
    /// When any stream last had an event.
    heard: Mutex<Instant>,
}

/// Why one try failed.
enum Failure {
    /// The server is starting, restarting or overloaded.
    Away(String),
    Fault(String),
    Refused(String),
    Quiet,
}

impl Http {
    pub fn new(options: &Options) -> Result<Self> {
        // An error only says that the process has a provider already.
        #[allow(deprecated, reason = "the other provider takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let base = base_url(&options.url)?;
        let api_key = options.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());

        let mut headers = HeaderMap::new();
        if let Some(key) = api_key {
            let mut value = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| Permanent("the API key must be one line of text".into()))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let mut builder = Client::builder()
            .default_headers(headers)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if base.scheme() == "http" {
            // Loading the system's certificates fails in an image that has none.
            builder = builder.tls_certs_only([]);
        } else if let Some(pem) = &options.ca_pem {
            match Certificate::from_pem_bundle(pem) {
                Ok(certificates) if !certificates.is_empty() => {
                    builder = builder.tls_certs_only(certificates)
                }
                _ => bail!(Permanent("the endpoint's CA holds no PEM certificate".into())),
            }
        }
        if is_loopback(&base) {
            // A pod's proxy is for the hub, and cannot reach its sidecar.
            builder = builder.no_proxy();
        }
        let client = builder.build().context("cannot set up the HTTP client")?;
        Ok(Self {
            client,
            base,
            api_key: api_key.map(String::from),
            patience: options.start_deadline,
            quiet: options.quiet,
            heard: Mutex::new(Instant::now()),
        })
    }

    /// The server's address, for messages.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let url = self.base.join(path)?;
        self.json(path, || self.client.get(url.clone())).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let url = self.base.join(path)?;
        self.json(path, || self.client.post(url.clone()).json(body)).await
    }

    /// Returns once the server has accepted the call. The body is still to be read.
    pub async fn post_for_stream(&self, path: &str, body: &Value) -> Result<Response> {
        let url = self.base.join(path)?;
        let response = self.with_retries(|| self.send(self.client.post(url.clone()).json(body)));
        response.await.map_err(|error| error.context(format!("/{path} failed")))
    }

    /// A page that a gateway in front of the server may hide. It is tried once.
    pub async fn optional(&self, path: &str) -> Option<String> {
        self.fetch(self.client.get(self.base.join(path).ok()?)).await.ok()
    }

    /// Notes that a stream has had an event.
    pub fn hear(&self) {
        *self.heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    pub fn gone_quiet(&self) -> Cut {
        let heard = *self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        Cut::Quiet { seconds: self.quiet.as_secs(), all: heard.elapsed() >= self.quiet }
    }

    async fn json<T: DeserializeOwned>(
        &self,
        path: &str,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T> {
        let body = self.with_retries(|| self.fetch(request())).await;
        self.parse(path, &body.with_context(|| format!("/{path} failed"))?)
    }

    pub fn parse<T: DeserializeOwned>(&self, path: &str, reply: &str) -> Result<T> {
        serde_json::from_str(reply).map_err(|error| {
            let error = self.quote(&error.to_string());
            Permanent(format!(
                "the reply to /{path} is not this engine's ({error}): check `engine` and `endpoint`"
            ))
            .into()
        })
    }

    async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let (start, mut pause, mut errors) = (Instant::now(), FIRST_PAUSE, 0);
        loop {
            let why = match attempt().await {
                Ok(reply) => return Ok(reply),
                Err(Failure::Quiet) => bail!(self.gone_quiet()),
                Err(Failure::Refused(why)) => bail!(Permanent(why)),
                Err(Failure::Away(why)) if start.elapsed() >= self.patience => {
                    bail!("no answer in {} s: {why}", self.patience.as_secs())
                }
                Err(Failure::Away(why)) => why,
                Err(Failure::Fault(why)) => {
                    errors += 1;
                    if errors == MOST_FAULTS {
                        return Err(anyhow!(why));
                    }
                    why
                }
            };
            if pause == FIRST_PAUSE {
                tracing::warn!(server = self.origin(), "waiting for the server: {why}");
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// A whole reply. A server that is too slow with it counts as away.
    async fn fetch(&self, request: RequestBuilder) -> Result<String, Failure> {
        let reply = async { self.send(request).await?.text().await.map_err(unreachable) };
        match timeout(self.quiet, reply).await {
            Ok(Err(Failure::Quiet)) | Err(_) => Err(Failure::Away("it does not reply".into())),
            Ok(reply) => reply,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = timeout(self.quiet, request.send()).await.or(Err(Failure::Quiet))?;
        let response = response.map_err(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = timeout(self.quiet, response.text()).await.or(Err(Failure::Quiet))?;
        let body = body.map_err(unreachable)?;
        let why = format!("{status}: {}", self.quote(&body));
        Err(match status {
            // Such a reply may repeat a part of the key.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Failure::Refused(format!(
                "{status}: give the right key in the model's `apiKey`, or for a local run in THINKCAP_API_KEY_<MODEL>; \
                 THINKCAP_API_KEY serves only a campaign with one endpoint"
            )),
            StatusCode::NOT_FOUND => {
                Failure::Refused(format!("{why}: check `engine` and `endpoint`"))
            }
            StatusCode::REQUEST_TIMEOUT
            | StatusCode::TOO_MANY_REQUESTS
            | StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => Failure::Away(why),
            _ if status.is_server_error() => Failure::Fault(why),
            _ => Failure::Refused(why),
        })
    }

    /// The start of what a server wrote, on one line and without the key.
    pub fn quote(&self, text: &str) -> String {
        let text =
            self.api_key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"));
        text.trim()
            .chars()
            .take(QUOTED_CHARS)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect()
    }
}

/// The address that paths are joined to. People often give that of the OpenAI API, which ends in `/v1`.
fn base_url(text: &str) -> Result<Url> {
    let mut url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Permanent("the endpoint must be an http:// or https:// address".into()))?;
    let path = format!("{}/", url.path().trim_end_matches('/').trim_end_matches("/v1"));
    url.set_path(&path);
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn unreachable(error: reqwest::Error) -> Failure {
    let is_tls = is_tls(&error);
    let why = format!("{:#}", anyhow!(error.without_url()));
    if is_tls {
        Failure::Refused(format!(
            "{why}: a private CA goes in the model's `ca`, or for a local run in THINKCAP_CA_FILE"
        ))
    } else {
        Failure::Away(why)
    }
}

fn is_tls(error: &(dyn Error + 'static)) -> bool {
    // The source of an I/O error skips the error that it wraps.
    let inner = match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    };
    error.is::<rustls::Error>() || inner.is_some_and(is_tls)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_end_in_v1_and_sit_under_a_prefix() {
        for address in [
            "http://host/qwen",
            "http://host/qwen/",
            "http://host/qwen/v1",
            " http://host/qwen/v1/\n",
        ] {
            assert_eq!(
                base_url(address).unwrap().join("tokenize").unwrap().as_str(),
                "http://host/qwen/tokenize"
            );
        }
        assert!(base_url("host:8000").is_err());
    }
}
