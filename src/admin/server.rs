//! The API's listener. It has few descriptors, so slow clients are closed when others are waiting.

use std::sync::Arc;
use std::time::Duration;
use std::{io, net, pin::pin, thread};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{AdminState, routes};
use crate::fixed_limits::{API_CONNECTIONS, API_REQUEST_TIME};

/// While all connection slots are taken, a client gets this long to begin a request, and then to finish it.
const TIME_TO_BEGIN: Duration = Duration::from_millis(100);
const TIME_TO_FINISH: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves until the process ends.
pub fn start(address: &str, admin: Arc<AdminState>) -> io::Result<()> {
    let listener = net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let bound = listener.local_addr()?;
    let router = routes::router(admin);
    thread::Builder::new().name("api".into()).spawn(move || {
        if let Err(error) = run(listener, router) {
            log::error!("the API cannot run: {error}");
        }
    })?;
    log::info!("listening on {bound} (api)");
    Ok(())
}

fn run(listener: net::TcpListener, router: Router) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        let (mut connections, is_full) = (JoinSet::new(), watch::Sender::new(false));
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            if connections.len() >= API_CONNECTIONS {
                is_full.send_replace(true);
                connections.join_next().await;
                is_full.send_replace(false);
            }
            connections.spawn(serve(stream, router.clone(), is_full.subscribe()));
        }
    })
}

async fn serve(mut stream: TcpStream, router: Router, mut is_full: watch::Receiver<bool>) {
    {
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(API_REQUEST_TIME)
                .half_close(true)
                .serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router))
        );
        let must_make_room = async {
            sleep(TIME_TO_BEGIN).await;
            let _ = is_full.wait_for(|is_full| *is_full).await;
        };
        tokio::select! {
            biased;
            _ = &mut connection => {}
            () = must_make_room => {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(TIME_TO_FINISH, connection).await;
                return;
            }
        }
    }
    // Closing on a body that was refused unread would send a reset, which hides the answer.
    let _ = timeout(TIME_TO_FINISH, copy(&mut stream, &mut sink())).await;
}
