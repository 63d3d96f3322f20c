//! Reads a reply as server-sent events, each a line of JSON.

use anyhow::{Result, anyhow, bail};
use reqwest::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use thinkcap_error::Permanent;
use tokio::time::timeout;

use crate::http::Http;

/// A stream ended before its last event. Another may do better.
#[derive(Debug, thiserror::Error)]
pub enum Cut {
    #[error("the stream broke: {0}")]
    Broken(String),
    /// With `all`, so have the others.
    #[error("the server sent no token for {seconds} s")]
    Quiet { seconds: u64, all: bool },
}

pub struct Events<'a> {
    http: &'a Http,
    path: &'a str,
    response: Response,
    /// What has come, of which `read` bytes have been looked at.
    buffer: Vec<u8>,
    read: usize,
    /// The reply is in events, and not one JSON document.
    streamed: bool,
}

/// How all three servers report an error once the status has been sent.
#[derive(Deserialize)]
struct Failure {
    error: Value,
}

impl<'a> Events<'a> {
    pub async fn open(http: &'a Http, path: &'a str, body: &Value) -> Result<Self> {
        let response = http.post_for_stream(path, body).await?;
        Ok(Self { http, path, response, buffer: Vec::new(), read: 0, streamed: false })
    }

    /// The caller stops at the event that says that it is the last, so the reply's end is an error.
    /// Comments, which a gateway may send to keep the connection open, do not count as signs of life.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        let Self { http, path, .. } = *self;
        let text = timeout(http.quiet, self.data()).await.map_err(|_| http.gone_quiet())??;
        http.hear();
        if let Ok(Failure { error }) = serde_json::from_str(&text)
            && !error.is_null()
        {
            let why = http.quote(&error.to_string());
            match error["code"].as_u64() {
                Some(400) => bail!(Permanent(why)),
                _ => bail!(Cut::Broken(why)),
            }
        }
        http.parse(path, &text)
    }

    async fn data(&mut self) -> Result<String, Cut> {
        loop {
            while let Some(length) = self.buffer[self.read..].iter().position(|&byte| byte == b'\n')
            {
                let line = String::from_utf8_lossy(&self.buffer[self.read..][..length]);
                self.read += length + 1;
                let data = match line.split_once(':') {
                    Some(("data", data)) if !["", "[DONE]"].contains(&data.trim()) => {
                        data.to_owned()
                    }
                    // Earlier versions of llama.cpp.
                    Some(("error", error)) => format!(r#"{{"error":{error}}}"#),
                    _ => continue,
                };
                self.streamed = true;
                return Ok(data);
            }
            if self.streamed {
                self.buffer.drain(..std::mem::take(&mut self.read));
            }
            match self.response.chunk().await {
                Ok(Some(bytes)) => self.buffer.extend(bytes),
                Ok(None) if !self.streamed && self.buffer.trim_ascii().starts_with(b"{") => {
                    (self.streamed, self.read) = (true, self.buffer.len());
                    return Ok(String::from_utf8_lossy(&self.buffer).into_owned());
                }
                Ok(None) => return Err(Cut::Broken("it ended with no last event".into())),
                Err(error) => {
                    return Err(Cut::Broken(format!("{:#}", anyhow!(error.without_url()))));
                }
            }
        }
    }
}
