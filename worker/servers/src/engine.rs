//! Sends what the schedule says, and checks a server before any of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use thinkcap_engine::{Engine, Progress, Request, RequestId, Sampling, Token};
use thinkcap_error::Permanent;
use tokio::runtime::{self, Runtime};
use tokio::task::{AbortHandle, JoinError, JoinSet};
use tokio::time::{Instant, timeout, timeout_at};

use crate::http::Http;
use crate::protocol::{CacheFull, Chunk, Limits, Protocol};
use crate::schedule::Schedule;
use crate::{Kind, Options, llamacpp, sglang, vllm};

const CONFIRM: Duration = Duration::from_secs(10);
const STEP: Duration = Duration::from_millis(500);
/// Half of a worker pod's grace period. The rest is for saving what came back.
const DRAIN: Duration = Duration::from_secs(45);

/// A running server as an [`Engine`]. It has its own runtime, so it is used from a plain thread.
pub struct ServerEngine {
    protocol: Arc<dyn Protocol>,
    origin: String,
    served: String,
    schedule: Schedule,
    calls: JoinSet<Call>,
    in_flight: HashMap<RequestId, AbortHandle>,
    runtime: Runtime,
}

struct Call {
    id: RequestId,
    tokens: Result<Vec<Token>>,
    took: Duration,
}

impl ServerEngine {
    /// Waits for the server, and checks that it holds the context and returns ids.
    pub fn connect(options: Options) -> Result<Self> {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let http = Http::new(&options)?;
        let origin = http.origin();
        let (protocol, limits) = runtime
            .block_on(open(http, &options))
            .with_context(|| format!("cannot use the server at {origin}"))?;
        let served = runtime.block_on(protocol.served());
        let served = served
            .with_context(|| format!("the server at {origin} does not say what it serves"))?;
        tracing::debug!(server = origin, ?limits, "connected");
        let (schedule, calls, in_flight) = (Schedule::new(limits), JoinSet::new(), HashMap::new());
        Ok(Self { protocol: protocol.into(), origin, served, schedule, calls, in_flight, runtime })
    }

    /// What the server says that it serves: its name for the model, and where its weights came from.
    pub fn served(&self) -> &str {
        &self.served
    }

    /// The server's ids for a text, with no special tokens added.
    pub fn tokenize(&self, text: &str) -> Result<Vec<Token>> {
        self.runtime.block_on(self.protocol.tokenize(text))
    }

    fn send(&mut self, id: RequestId, chunk: Chunk) {
        let protocol = self.protocol.clone();
        let call = async move {
            let start = Instant::now();
            let tokens = protocol.complete(&chunk).await.and_then(|reply| chunk.accept(reply));
            Call { id, tokens, took: start.elapsed() }
        };
        self.in_flight.insert(id, self.calls.spawn_on(call, self.runtime.handle()));
    }

    /// The next call to end. `None` at the deadline, or with nothing in flight.
    fn next_call(&mut self, deadline: Instant) -> Option<Result<Call, JoinError>> {
        self.runtime
            .block_on(async { timeout_at(deadline, self.calls.join_next()).await.ok().flatten() })
    }

    fn receive(&mut self, call: Result<Call, JoinError>) -> Result<()> {
        let Call { id, tokens, took } = match call {
            Err(error) if error.is_cancelled() => return Ok(()),
            call => call?,
        };
        if self.in_flight.remove(&id).is_none() {
            return Ok(());
        }
        match tokens {
            Ok(tokens) => self.schedule.receive(id, tokens, took),
            Err(error) if error.is::<CacheFull>() && self.schedule.overflowed(id) => {}
            Err(error) => {
                return Err(
                    error.context(format!("cannot sample from the server at {}", self.origin))
                );
            }
        }
        Ok(())
    }
}

impl Engine for ServerEngine {
    fn context_length(&self) -> usize {
        self.schedule.context()
    }

    fn has_room(&self) -> bool {
        self.schedule.has_room()
    }

    fn submit(&mut self, request: Request) {
        self.schedule.submit(request);
    }

    fn cancel(&mut self, id: RequestId) {
        self.schedule.cancel(id);
        // Each of the servers stops sampling when the connection closes.
        if let Some(call) = self.in_flight.remove(&id) {
            call.abort();
        }
    }

    fn step(&mut self) -> Result<Vec<Progress>> {
        for (id, chunk) in self.schedule.dispatch() {
            self.send(id, chunk);
        }
        let mut call = self.next_call(Instant::now() + STEP);
        while let Some(ended) = call {
            self.receive(ended)?;
            call = self.calls.try_join_next();
        }
        Ok(self.schedule.release())
    }

    /// A server that does not answer has sampled nothing new, and what it sampled before is kept.
    fn confirm(&mut self) -> Result<()> {
        match self.runtime.block_on(async { timeout(CONFIRM, self.protocol.served()).await }) {
            Ok(Some(now)) if now != self.served => bail!(Permanent(format!(
                "the server at {} has changed under the campaign: it served {}, and now serves {now}; \
                 restore it, or give the campaign a new name",
                self.origin, self.served
            ))),
            _ => Ok(()),
        }
    }

    fn drain(&mut self) -> Result<Vec<Progress>> {
        let deadline = Instant::now() + DRAIN;
        while let Some(call) = self.next_call(deadline) {
            // One failed chunk is no reason to lose the others.
            if let Err(error) = self.receive(call) {
                tracing::warn!("{error:#}");
            }
        }
        Ok(self.schedule.release())
    }
}

async fn open(http: Http, options: &Options) -> Result<(Box<dyn Protocol>, Limits)> {
    let (protocol, limits) = match options.kind {
        Kind::Vllm => vllm::connect(http, &options.model).await?,
        Kind::Sglang => sglang::connect(http, &options.model).await?,
        Kind::Llamacpp => llamacpp::connect(http).await?,
    };
    check_context(options, limits.context)?;

    let chunk = Chunk {
        context: options.sample_ids.clone(),
        max_new: 1,
        stop: Arc::default(),
        sampling: Sampling { temperature: 0.0, top_p: 1.0, top_k: 0 },
        seed: 0,
    };
    chunk.accept(protocol.complete(&chunk).await?)?;
    Ok((protocol, limits))
}

fn check_context(options: &Options, context: usize) -> Result<()> {
    if context < options.longest {
        let flag = match options.kind {
            Kind::Vllm => "--max-model-len",
            Kind::Sglang => "--context-length",
            Kind::Llamacpp => "--ctx-size (which --parallel divides)",
        };
        bail!(Permanent(format!(
            "it holds {context} tokens, and a prompt, its budget and its answer take up to {}: \
             raise its {flag}, or lower the budgets or `answerTokens`",
            options.longest
        )));
    }
    Ok(())
}
