//! The engine trait, over a scheduler and a device's decoder.

use std::path::Path;

use anyhow::Result;
use thinkcap_engine::{Engine, Progress, Request, RequestId};
use thinkcap_error::Permanent;

use crate::batch::{Decoder, PAGE};
use crate::cpu::CpuDecoder;
use crate::cuda::CudaDecoder;
use crate::draft::{Drafter, Drafts};
use crate::scheduler::{Scheduler, Work};
use crate::{Device, Options, open};

/// A model, loaded on one device.
pub struct TorchEngine {
    decoder: Box<dyn Decoder>,
    scheduler: Scheduler,
    /// Why a request was refused. `submit` cannot fail, so the next step does.
    refusal: Option<Permanent>,
}

/// Loads the checkpoint in `folder`. Fails with [`Permanent`] if [`check`](crate::check) does, if
/// the device is absent, or if one sequence of `options.longest` tokens does not fit.
pub fn load_decoder(folder: &Path, options: &Options) -> Result<Box<dyn Decoder>> {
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
        Device::Cpu => Box::new(CpuDecoder::load(&config, &files, options)?),
        Device::Cuda => Box::new(CudaDecoder::load(&config, &files, options)?),
    };
    let cache_tokens = decoder.capacity().pages * PAGE;
    tracing::debug!(device = %options.device, cache_tokens, "loaded the model");
    Ok(decoder)
}

impl TorchEngine {
    /// Fails if [`load_decoder`] does.
    pub fn load(folder: &Path, options: Options) -> Result<Self> {
        Self::new(load_decoder(folder, &options)?, options.drafts)
    }

    /// `drafts` must be those that the decoder was loaded for.
    pub fn new(decoder: Box<dyn Decoder>, drafts: Drafts) -> Result<Self> {
        let capacity = decoder.capacity();
        let drafter = || Drafter::new(drafts, decoder.costs(), capacity.context_length);
        let drafter = (drafts != Drafts::OFF).then(drafter).transpose()?;
        Ok(Self { decoder, scheduler: Scheduler::new(capacity, drafter), refusal: None })
    }

    /// The logits behind the token at `index` of what the last step returned, if it had no drafts.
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
        } else if length > self.context_length() {
            Some(format!(
                "a sequence may reach {length} tokens, but the engine holds {}; lower the largest budget or answerTokens",
                self.context_length()
            ))
        } else {
            let vocab = self.decoder.capacity().vocab;
            let token = request.context.iter().find(|&&token| token as usize >= vocab)?;
            Some(format!(
                "token {token} is not among the model's {vocab}; use the model's own tokenizer"
            ))
        }
    }
}

impl Engine for TorchEngine {
    fn context_length(&self) -> usize {
        let capacity = self.decoder.capacity();
        capacity.context_length.min(capacity.pages * PAGE)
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
        let drawn = self.decoder.run(&batch, &mut || self.scheduler.teach_drafter())?;
        let drawn: Option<Vec<_>> = drawn.into_iter().collect();
        let drawn = drawn.ok_or_else(|| {
            Permanent("the model's logits are not finite numbers, so its weights are damaged; download it again".into())
        })?;
        Ok(self.scheduler.finish(&drawn))
    }

    fn accepted_draft_tokens(&self) -> u64 {
        self.work().accepted
    }
}
