//! The API's listener. It has few descriptors, so slow clients are closed when others are waiting.

use std::sync::Arc;
use std::time::Duration;
use std::{io, net, pin::pin, thread};

use axum::Router;
use hyper::Request;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::body::InProgress;
use super::change::Caller;
use super::{AdminState, routes};
use crate::fixed_limits::{API_CONNECTIONS, API_REQUEST_TIME};

/// While all connection slots are taken, a client gets this long to send a request, and to take its answer.
const TIME_TO_SEND: Duration = Duration::from_millis(50);
/// A request that has arrived whole gets this long more, since its change may be under way.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves until the process ends.
pub fn start(address: &str, admin: Arc<AdminState>) -> io::Result<()> {
    let listener = net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let bound = listener.local_addr()?;
    thread::Builder::new().name("api".into()).spawn(move || {
        if let Err(error) = run(listener, admin) {
            log::error!("the API cannot run: {error}");
        }
    })?;
    log::info!("listening on {bound} (api)");
    Ok(())
}

fn run(listener: net::TcpListener, admin: Arc<AdminState>) -> io::Result<()> {
    let router = routes::router(admin.clone());
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        tokio::spawn(async move { admin.timeline.record(&admin.counters).await });
        let (mut connections, is_full) = (JoinSet::new(), watch::Sender::new(false));
        loop {
            let Ok((stream, peer)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            if connections.len() >= API_CONNECTIONS {
                is_full.send_replace(true);
                connections.join_next().await;
                is_full.send_replace(false);
            }
            let caller = Caller((peer.ip().to_canonical(), peer.port()).into());
            connections.spawn(serve(stream, caller, router.clone(), is_full.subscribe()));
        }
    })
}

async fn serve(mut stream: TcpStream, caller: Caller, router: Router, is_full: watch::Receiver<bool>) {
    let must_make_room = async || {
        sleep(TIME_TO_SEND).await;
        let _ = is_full.clone().wait_for(|is_full| *is_full).await;
    };
    {
        let (router, in_progress) = (TowerToHyperService::new(router), InProgress::default());
        let service = service_fn(|mut request: Request<Incoming>| {
            in_progress.set(request.body().is_end_stream());
            request.extensions_mut().insert(in_progress.clone());
            request.extensions_mut().insert(caller);
            let (response, in_progress) = (router.call(request), in_progress.clone());
            async move { response.await.inspect(|_| in_progress.set(false)) }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(API_REQUEST_TIME)
                .half_close(true)
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        tokio::select! {
            biased;
            _ = &mut connection => {}
            () = must_make_room() => {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(if in_progress.get() { TIME_TO_FINISH } else { TIME_TO_SEND }, connection).await;
                return;
            }
        }
    }
    // Closing on a body that was refused unread would send a reset, which hides the answer.
    let mut unread = sink();
    tokio::select! {
        _ = timeout(TIME_TO_FINISH, copy(&mut stream, &mut unread)) => {}
        () = must_make_room() => {}
    }
}
