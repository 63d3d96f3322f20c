//! The part with I/O: watches, requests, leader election and the metrics' server.

mod api;
mod cache;
mod claims;
mod reconciler;
mod totals;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context as _, bail};
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Client, ResourceExt};
use kube_lease_manager::LeaseManagerBuilder;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::cache::Cache;
use self::claims::Claims;
use self::totals::StoredTotals;
use crate::metrics::{Metrics, Scraped};
use crate::names;
use crate::observe::Owner;
use crate::settings::Settings;

/// A standby takes over at most this many seconds after the leader's last renewal.
const LEASE_SECONDS: u64 = 12;
const RENEW_WITH_SECONDS_LEFT: u64 = 8;
const RECONCILES_AT_ONCE: usize = 32;
const BETWEEN_CHORES: Duration = Duration::from_secs(3);

/// How the operator was started.
pub struct Options {
    pub settings: Settings,
    /// When empty, the whole cluster.
    pub namespaces: Vec<String>,
    /// The name of the Lease, in the client's own namespace.
    pub lease: String,
    pub identity: String,
    pub listen: SocketAddr,
}

/// What all reconciles share.
struct Context {
    client: Client,
    settings: Settings,
    identity: String,
    metrics: Metrics,
    seats: Semaphore,
    /// One for each listed namespace, so that a namespace that cannot be read holds up no other.
    caches: Vec<Arc<Cache>>,
    claims: Claims,
    totals: StoredTotals,
}

impl Context {
    fn owners(&self) -> Vec<Arc<Owner>> {
        self.caches.iter().flat_map(|cache| cache.owners()).collect()
    }

    /// The campaigns that this release runs. Asking renews its claims on their namespaces.
    async fn served(&self) -> Vec<Arc<Owner>> {
        let mut owners = self.owners();
        let namespaces: BTreeSet<_> = owners.iter().map(|owner| owner.namespace.clone()).collect();
        let held = namespaces.into_iter().map(async |it| self.claims.hold(&it).await.then_some(it));
        let held: BTreeSet<_> =
            futures::future::join_all(held).await.into_iter().flatten().collect();
        owners.retain(|owner| held.contains(&owner.namespace));
        owners
    }

    async fn do_chores(&self) -> Infallible {
        loop {
            self.served().await;
            let is_listed = self.caches.iter().all(|cache| cache.is_listed.load(Ordering::SeqCst));
            let live = is_listed.then(|| self.owners().iter().map(|it| it.uid.clone()).collect());
            if let Ok(Err(error)) = timeout(claims::RENEWAL, self.totals.save(live)).await {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "the totals of GPU time are not saved"
                );
            }
            sleep(BETWEEN_CHORES).await;
        }
    }
}

fn scopes(namespaces: Vec<String>) -> Vec<Option<String>> {
    let namespaces: BTreeSet<_> = namespaces.into_iter().map(Some).collect();
    if namespaces.is_empty() { vec![None] } else { namespaces.into_iter().collect() }
}

/// Runs until it is told to stop, or loses the lead. The lease only saves work: two leaders at once
/// would still do no harm.
pub async fn run(client: Client, options: Options) -> anyhow::Result<()> {
    let Options { settings, namespaces, lease, identity, listen } = options;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let context = Arc::new(Context {
        client: client.clone(),
        settings,
        identity: identity.clone(),
        metrics: Metrics::new()?,
        seats: Semaphore::new(RECONCILES_AT_ONCE),
        caches: scopes(namespaces).into_iter().map(Cache::new).map(Arc::new).collect(),
        claims: Claims::new(client.clone(), format!("{}/{lease}", client.default_namespace())),
        totals: StoredTotals::new(client.clone(), format!("{lease}-totals")),
    });
    let listener =
        TcpListener::bind(listen).await.with_context(|| format!("listen on {listen}"))?;
    let routes = Router::new().route("/metrics", get(scrape)).route("/healthz", get(async || "ok"));
    let server = axum::serve(listener, routes.with_state(context.clone()));

    let election = LeaseManagerBuilder::new(client.clone(), lease)
        .with_namespace(client.default_namespace())
        .with_identity(identity)
        .with_duration(LEASE_SECONDS)
        .with_grace(RENEW_WITH_SECONDS_LEFT);
    let (mut leads, election) = election.build().await.context("open the Lease")?.watch().await;
    let lead = async {
        leads.wait_for(|leads| *leads).await?;
        tracing::info!("leading");
        context.metrics.leader.set(1.0);
        let serve = |cache: &Arc<Cache>| reconciler::serve(context.clone(), cache.clone());
        let mut scopes: JoinSet<_> = context.caches.iter().map(serve).collect();
        tokio::select! {
            _ = leads.wait_for(|leads| !leads) => bail!("another replica took the lead"),
            never = context.do_chores() => match never {},
            ended = scopes.join_next() => bail!("a watch ended: {ended:?}"),
        }
    };
    let outcome = tokio::select! {
        outcome = lead => outcome,
        outcome = server => outcome.context("serve the metrics"),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    // Closing the channel gives the Lease up.
    drop(leads);
    election.await??;
    outcome
}

async fn scrape(State(context): State<Arc<Context>>) -> Result<impl IntoResponse, StatusCode> {
    let owners = context.served().await;
    let campaigns = owners.iter().filter_map(|owner| {
        let (spec, status) = (owner.spec.as_ref().ok()?, owner.status.as_ref()?);
        Some(Scraped { namespace: &owner.namespace, name: &owner.name, spec, status })
    });
    let render = || Ok([context.metrics.render(campaigns)?, vec![context.totals.render()?]]);
    let pieces = render().map_err(|_: prometheus::Error| StatusCode::INTERNAL_SERVER_ERROR)?;
    let pieces = pieces.into_iter().flatten();
    let body = Body::from_stream(futures::stream::iter(pieces.map(Ok::<_, Infallible>)));
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], body))
}

/// Takes the operator's finalizer off every pod, for when the operator is uninstalled.
pub async fn release(client: Client, namespaces: Vec<String>) -> anyhow::Result<()> {
    for scope in scopes(namespaces) {
        let pods = cache::api_in::<Pod>(&client, scope.as_deref());
        let pods = pods.list_metadata(&ListParams::default().labels(&cache::ours())).await?;
        for pod in pods.iter().filter(|pod| pod.finalizers().iter().any(|f| f == names::FINALIZER))
        {
            api::release(&client, &pod.namespace().unwrap_or_default(), &pod.name_any()).await?;
        }
    }
    Ok(())
}
