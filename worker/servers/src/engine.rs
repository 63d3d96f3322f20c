//! Opens the streams that the schedule says, and checks a server before any of it.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::FutureExt;
use thinkcap_engine::{Engine, Progress, Request, RequestId, Sampling, Token};
use thinkcap_error::Permanent;
use tokio::runtime::{self, Runtime};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use crate::call::Call;
use crate::http::Http;
use crate::protocol::{CacheFull, Limits, Protocol};
use crate::schedule::Schedule;
use crate::{Kind, Options, llamacpp, sglang, vllm};

const CONFIRM: Duration = Duration::from_secs(10);
const STEP: Duration = Duration::from_millis(500);

/// A running server as an [`Engine`]. It has its own runtime, so it is used from a plain thread.
pub struct ServerEngine {
    protocol: Arc<dyn Protocol>,
    origin: String,
    served: String,
    schedule: Schedule,
    /// The number of each open request's call, and its task.
    open: HashMap<RequestId, (u64, AbortHandle)>,
    calls_made: u64,
    news: (Sender<News>, Receiver<News>),
    /// Tokens that have come, and that a failed step could not report.
    unreported: Vec<Progress>,
    runtime: Runtime,
}

/// What a call has to tell. One that was closed may still have some on the way.
struct News {
    id: RequestId,
    call: u64,
    tokens: Result<Vec<Token>>,
    finished: bool,
}

impl ServerEngine {
    /// Waits for the server, and checks that it holds the context and returns ids.
    pub fn connect(options: Options) -> Result<Self> {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let http = Http::new(&options)?;
        let origin = http.origin();
        let (protocol, limits) = runtime
            .block_on(check(http, &options))
            .with_context(|| format!("cannot use the server at {origin}"))?;
        let served = runtime.block_on(protocol.served());
        let served = served
            .with_context(|| format!("the server at {origin} does not say what it serves"))?;
        tracing::debug!(server = origin, ?limits, "connected");
        Ok(Self {
            protocol: protocol.into(),
            origin,
            served,
            schedule: Schedule::new(limits),
            open: HashMap::new(),
            calls_made: 0,
            news: channel(),
            unreported: Vec::new(),
            runtime,
        })
    }

    /// What the server says that it serves: its name for the model, and where its weights came from.
    pub fn served(&self) -> &str {
        &self.served
    }

    /// The server's ids for a text, with no special tokens added.
    pub fn tokenize(&self, text: &str) -> Result<Vec<Token>> {
        self.runtime.block_on(self.protocol.tokenize(text))
    }

    fn open(&mut self, request: Request) {
        self.calls_made += 1;
        let (id, call, news) = (request.id, self.calls_made, self.news.0.clone());
        // No one listens once the engine is dropped.
        let tell = move |tokens, finished| drop(news.send(News { id, call, tokens, finished }));
        let (protocol, report) = (self.protocol.clone(), tell.clone());
        let stream = Call::new(request, move |tokens| report(Ok(tokens), false));
        let task = self.runtime.spawn(async move {
            // A call that told nothing would be waited for for ever.
            let last = AssertUnwindSafe(stream.run(&*protocol)).catch_unwind().await;
            tell(last.unwrap_or_else(|_| Err(anyhow!("a call panicked"))), true);
        });
        self.open.insert(id, (call, task.abort_handle()));
    }

    /// Each of the servers stops sampling when the connection closes.
    fn close(&mut self, id: RequestId) {
        if let Some((_, task)) = self.open.remove(&id) {
            task.abort();
        }
    }

    fn receive(&mut self, News { id, call, tokens, finished }: News) -> Result<()> {
        if self.open.get(&id).is_none_or(|&(open, _)| open != call) {
            return Ok(());
        }
        if finished {
            self.open.remove(&id);
        }
        let tokens = match tokens {
            Err(error) if error.is::<CacheFull>() && self.schedule.overflowed(id) => return Ok(()),
            tokens => tokens
                .with_context(|| format!("cannot sample from the server at {}", self.origin))?,
        };
        self.schedule.receive(id, &tokens);
        if finished {
            self.schedule.remove(id);
        }
        self.unreported.push(Progress { id, tokens, finished });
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
        self.schedule.remove(id);
        self.close(id);
        self.unreported.retain(|progress| progress.id != id);
    }

    fn step(&mut self) -> Result<Vec<Progress>> {
        self.schedule.pause().into_iter().for_each(|id| self.close(id));
        self.schedule.dispatch().into_iter().for_each(|request| self.open(request));
        let first = self.news.1.recv_timeout(STEP).ok();
        let all: Vec<_> = first.into_iter().chain(self.news.1.try_iter()).collect();
        // One failed call is no reason to lose the tokens of the others.
        let outcomes: Vec<_> = all.into_iter().map(|news| self.receive(news)).collect();
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(std::mem::take(&mut self.unreported))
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
        self.open.values().for_each(|(_, task)| task.abort());
        while let Ok(news) = self.news.1.try_recv() {
            if let Err(error) = self.receive(news) {
                tracing::warn!("{error:#}");
            }
        }
        Ok(std::mem::take(&mut self.unreported))
    }
}

async fn check(http: Http, options: &Options) -> Result<(Box<dyn Protocol>, Limits)> {
    let (protocol, limits) = match options.kind {
        Kind::Vllm => vllm::connect(http, &options.model).await?,
        Kind::Sglang => sglang::connect(http, &options.model).await?,
        Kind::Llamacpp => llamacpp::connect(http).await?,
    };
    check_context(options, limits.context)?;

    let request = Request {
        id: 0,
        context: options.sample_ids.clone(),
        prompt_length: options.sample_ids.len(),
        max_new: 1,
        stop: Arc::default(),
        sampling: Sampling { temperature: 0.0, top_p: 1.0, top_k: 0 },
        stream: 0,
        brief: true,
    };
    Call::new(request, drop).run(&*protocol).await?;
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
