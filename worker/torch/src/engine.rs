//! The engine trait, over a scheduler and a device's decoder.

use std::path::Path;

use anyhow::Result;
use thinkcap_engine::{Engine, Progress, Request, RequestId};
use thinkcap_error::Permanent;

use crate::batch::{Decoder, PAGE};
use crate::cpu::CpuDecoder;
use crate::cuda::CudaDecoder;
use crate::scheduler::{Scheduler, Work};
use crate::{Device, Options, open};

/// A model, loaded on one device.
pub struct TorchEngine {
    decoder: Box<dyn Decoder>,
    scheduler: Scheduler,
    context_length: usize,
    vocab: usize,
    /// Why a request was refused. `submit` cannot fail, so the next step does.
    refusal: Option<Permanent>,
}

impl TorchEngine {
    /// Loads the checkpoint in `folder`. Fails with [`Permanent`] if [`check`](crate::check) does,
    /// if the device is absent, or if one sequence of `options.longest` tokens does not fit.
    pub fn load(folder: &Path, options: Options) -> Result<Self> {
        let (config, files) = open(folder)?;
        if options.longest > config.context_length {
            return Err(Permanent(format!(
                "a sequence may reach {} tokens, but {} allows {}; lower the largest budget or answerTokens",
                options.longest,
                folder.join("config.json").display(),
                config.context_length
            ))
            .into());
        }
        let decoder: Box<dyn Decoder> = match options.device {
            Device::Cpu => Box::new(CpuDecoder::load(&config, &files, &options)?),
            Device::Cuda => Box::new(CudaDecoder::load(&config, &files, &options)?),
        };
        let capacity = decoder.capacity();
        tracing::debug!(device = %options.device, cache_tokens = capacity.pages * PAGE, "loaded the model");
        Ok(Self {
            decoder,
            scheduler: Scheduler::new(capacity),
            context_length: config.context_length.min(capacity.pages * PAGE),
            vocab: config.vocab,
            refusal: None,
        })
    }

    /// The logits behind the token at `index` of what the last step returned.
    pub fn logits(&self, index: usize) -> Result<Vec<f32>> {
        self.decoder.logits(index)
    }

    pub fn work(&self) -> Work {
        self.scheduler.work
    }

    fn error(&self, request: &Request) -> Option<String> {
        let length = request.context.len() + request.max_new as usize;
        if request.context.is_empty() || request.max_new == 0 {
            Some("a request needs a context and at least one new token".into())
        } else if length > self.context_length {
            Some(format!(
                "a sequence may reach {length} tokens, but the engine holds {}; lower the largest budget or answerTokens",
                self.context_length
            ))
        } else {
            let token = request.context.iter().find(|&&token| token as usize >= self.vocab)?;
            Some(format!(
                "token {token} is not among the model's {}; use the model's own tokenizer",
                self.vocab
            ))
        }
    }
}

impl Engine for TorchEngine {
    fn context_length(&self) -> usize {
        self.context_length
    }

    fn has_room(&self) -> bool {
        self.scheduler.has_room()
    }

    fn submit(&mut self, request: Request) {
        match self.error(&request) {
            Some(fault) => self.refusal = Some(Permanent(fault)),
            None => self.scheduler.submit(request),
        }
    }

    fn cancel(&mut self, id: RequestId) {
        self.scheduler.cancel(id);
    }

    fn step(&mut self) -> Result<Vec<Progress>> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal.into());
        }
        let batch = self.scheduler.plan();
        if batch.tokens.is_empty() {
            return Ok(Vec::new());
        }
        let drawn: Option<Vec<_>> = self.decoder.run(&batch)?.into_iter().collect();
        let drawn = drawn.ok_or_else(|| {
            Permanent("the model's logits are not finite numbers, so its weights are damaged; download it again".into())
        })?;
        Ok(self.scheduler.finish(&drawn))
    }
}
