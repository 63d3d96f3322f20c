//! A worker's live progress, for Prometheus.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use axum::http::{StatusCode, header};
use axum::routing::get;
use prometheus::{IntCounter, IntGauge, Registry, TEXT_FORMAT, TextEncoder};
use thinkcap_campaign::Assignment;
use thinkcap_campaign::Counts;
use thinkcap_sampling::Counters;

/// Serves `/metrics` in the background, and `/healthz`, which a frozen process cannot answer.
pub async fn serve(
    address: SocketAddr,
    assignment: &Assignment,
    counters: Arc<Counters>,
) -> anyhow::Result<()> {
    let mut labels =
        vec![("campaign", assignment.name.clone()), ("stage", assignment.task.stage().into())];
    labels
        .extend(assignment.task.model(&assignment.spec).map(|model| ("model", model.name.clone())));
    if let Some((pair, budgets)) = assignment.task.cells() {
        labels.push(("benchmark", pair.benchmark.clone()));
        labels.extend(budgets.last().map(|highest| ("budget", highest.to_string())));
    }
    let labels: HashMap<_, _> =
        labels.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let page = move || async move {
        let text = render(labels, counters.read()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        ([(header::CONTENT_TYPE, TEXT_FORMAT)], text)
    };
    let listener = tokio::net::TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot serve metrics on {address}"))?;
    let routes = axum::Router::new().route("/metrics", get(page));
    tokio::spawn(axum::serve(listener, routes.route("/healthz", get(async || "ok"))).into_future());
    Ok(())
}

fn render(labels: HashMap<String, String>, now: Counts) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("thinkcap_worker".into()), Some(labels))?;
    for (name, help, value) in [
        ("thinking_tokens_total", "Thinking tokens that this worker sampled.", now.thinking_tokens),
        ("answer_tokens_total", "Answer tokens that this worker sampled.", now.answer_tokens),
        ("responses_total", "Answers that this worker took.", now.answers),
        ("cap_hits_total", "Answers whose close was forced.", now.cap_hits),
    ] {
        let counter = IntCounter::new(name, help)?;
        counter.inc_by(value);
        registry.register(Box::new(counter))?;
    }
    for (name, help, value) in [
        ("traces", "Traces that this worker's assignment covers.", now.traces),
        ("traces_done", "Traces that need nothing more.", now.traces_done),
    ] {
        let gauge = IntGauge::new(name, help)?;
        gauge.set(value as i64);
        registry.register(Box::new(gauge))?;
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}
