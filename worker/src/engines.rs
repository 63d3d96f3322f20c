//! Starts the engine that a model names.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use thinkcap_crds::EngineKind;
use thinkcap_engine::Engine;
use thinkcap_error::Permanent;
use thinkcap_sampling::Counters;
use thinkcap_servers::{Kind, ServerEngine};
use thinkcap_torch::{Device, Drafts, Options};

use crate::{EngineNeeds, Engines, Started, server};

/// Loads the embedded engine on the checkpoint in a folder.
pub type LoadTorch = fn(&Path, Options) -> anyhow::Result<Box<dyn Engine>>;

/// How engines are reached.
#[derive(clap::Args)]
pub struct Settings {
    /// Where the torch engine runs. `auto` lets a model with no `gpus` fall back to the CPU
    #[arg(long, env = "THINKCAP_DEVICE", value_enum, default_value = "spec")]
    device: Placement,
    /// How many tokens the torch engine's KV cache holds [default: what the free memory allows]
    #[arg(long, env = "THINKCAP_KV_TOKENS")]
    kv_tokens: Option<usize>,
    /// How many tokens the torch engine drafts, or `auto` [default: auto on the CPU, 0 on a GPU]
    #[arg(long, env = "THINKCAP_DRAFT_TOKENS")]
    draft_tokens: Option<Drafts>,
    /// The server beside this worker, for a model with no endpoint
    #[arg(long)]
    server: Option<String>,
    /// How many seconds a server may take to start
    #[arg(long, env = "THINKCAP_SERVER_DEADLINE", default_value_t = 1800)]
    server_deadline: u64,
    /// How many seconds a server may send no token before it is asked again. The second time, the worker fails
    #[arg(long, env = "THINKCAP_SERVER_QUIET", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    server_quiet: u64,
    /// The server's private CA, as PEM
    #[arg(long, env = "THINKCAP_CA_FILE")]
    ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Placement {
    Spec,
    Auto,
    Cpu,
}

/// A server at an endpoint is already running, so it is not waited for as long.
const ENDPOINT_DEADLINE: u64 = 30;

pub struct AllEngines<'a> {
    pub settings: &'a Settings,
    pub counters: &'a Counters,
    pub load: LoadTorch,
}

impl AllEngines<'_> {
    fn torch(&self, needs: &EngineNeeds) -> anyhow::Result<Box<dyn Engine>> {
        let on_gpu = match (self.settings.device, needs.model.gpus) {
            (Placement::Cpu, _) | (_, Some(0)) => false,
            (Placement::Auto, None) => thinkcap_torch::gpu_seen(),
            _ => true,
        };
        self.counters.update(|counts| counts.gpus = on_gpu.into());
        let device = if on_gpu { Device::Cuda } else { Device::Cpu };
        let usual = Options::new(device, needs.longest);
        let (cache_tokens, drafts) = (self.settings.kv_tokens, self.settings.draft_tokens);
        let options = Options { cache_tokens, drafts: drafts.unwrap_or(usual.drafts), ..usual };
        (self.load)(needs.folder, options)
    }

    fn server(&self, kind: Kind, needs: &EngineNeeds) -> anyhow::Result<Started> {
        let Settings { server: sidecar, server_deadline, ca_file, .. } = self.settings;
        let (url, deadline) = match (&needs.model.endpoint, sidecar) {
            (Some(endpoint), _) => (endpoint, ENDPOINT_DEADLINE.min(*server_deadline)),
            (None, Some(sidecar)) => (sidecar, *server_deadline),
            (None, None) => {
                return Err(Permanent("start its server, and give it an endpoint".into()).into());
            }
        };
        let read = |file: &PathBuf| std::fs::read(file).with_context(|| file.display().to_string());
        let (sample_text, sample_ids) = server::sample(needs)?;
        let engine = ServerEngine::connect(thinkcap_servers::Options {
            kind,
            url: url.clone(),
            model: needs.model.source.clone(),
            api_key: server::api_key(needs.spec, needs.model, |name| std::env::var(name).ok())?,
            ca_pem: ca_file.as_ref().map(read).transpose()?,
            longest: needs.longest,
            sample_ids: sample_ids.clone(),
            start_deadline: Duration::from_secs(deadline),
            quiet: Duration::from_secs(self.settings.server_quiet),
        })?;
        server::check_vocabulary(needs, &sample_ids, &engine.tokenize(&sample_text)?)?;
        let served = needs.model.endpoint.as_ref().map(|_| engine.served().to_owned());
        Ok(Started { engine: Box::new(engine), served })
    }
}

impl Engines for AllEngines<'_> {
    fn check(&self, needs: &EngineNeeds) -> anyhow::Result<Option<usize>> {
        Ok(match needs.model.engine {
            EngineKind::Torch => Some(thinkcap_torch::check(needs.folder)?.context_length),
            // A running server may have a longer context than the files say, and it is asked.
            _ if needs.model.endpoint.is_some() => None,
            _ => needs.text.settings.context_length(),
        })
    }

    fn start(&self, needs: &EngineNeeds) -> anyhow::Result<Started> {
        let started = match needs.model.engine {
            EngineKind::Torch => self.torch(needs).map(|engine| Started { engine, served: None }),
            EngineKind::Vllm => self.server(Kind::Vllm, needs),
            EngineKind::Sglang => self.server(Kind::Sglang, needs),
            EngineKind::Llamacpp => self.server(Kind::Llamacpp, needs),
        };
        let started = started.with_context(|| format!("model {}", needs.model.name))?;
        self.counters.update(|counts| counts.loaded = true);
        Ok(started)
    }
}
