//! A quota's store under crashes, damage and a failing disk.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{Finished, Sandbox, Worker, events, seed};
use crate::quota::{ARGS, limit, set_quota, within_one_day};

fn store_path(sandbox: &Sandbox) -> PathBuf {
    let mut paths = fs::read_dir(sandbox.path("data")).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.extension().is_some_and(|extension| extension == "redb")).unwrap()
}

fn with_quota(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    set_quota(&sandbox, settings);
    sandbox
}

fn kill(worker: Worker) -> Finished {
    worker.signal(Signal::KILL);
    worker.wait()
}

#[test]
fn a_kill_never_exceeds_the_limit_and_forfeits_at_most_one_percent() {
    within_one_day(|| {
        const EVENTS: usize = 10_000;
        const LINE: &str = "0123456789\n";
        let mut rng = fastrand::Rng::with_seed(seed());
        let mut below = |bound: usize| rng.usize(..bound);
        let lines = |run: Finished| run.text().matches('\n').count();
        for settings in [limit("events", EVENTS), limit("bytes", EVENTS * 10)] {
            let sandbox = with_quota(&settings);
            sandbox.run(ARGS, "").exited(0);
            let mut left = EVENTS;
            for round in 0..8 {
                let mut worker = sandbox.start(ARGS);
                worker.feed(LINE.repeat(1 + below(2000)));
                // Every fourth kill may come while the store is still being opened.
                worker.wait_for_lines((round % 4).min(1));
                sleep(Duration::from_micros(below(8000) as u64));
                let written = lines(kill(worker));

                // What is left shows in a run to the limit, on a copy of the store.
                let (copy, store) = (with_quota(&settings), store_path(&sandbox));
                fs::create_dir(copy.path("data")).unwrap();
                fs::copy(&store, copy.path("data").join(store.file_name().unwrap())).unwrap();
                let now_left = lines(copy.run(ARGS, LINE.repeat(EVENTS + 1)).exited(0));
                let forfeited = left.checked_sub(written + now_left).expect("the limit was exceeded");
                assert!(forfeited <= EVENTS / 100, "{settings}: kill {round} forfeited {forfeited}");
                left = now_left;
            }
            assert!(left < EVENTS);
            for expected in [left, 0] {
                assert_eq!(lines(sandbox.run(ARGS, LINE.repeat(EVENTS)).exited(0)), expected);
            }
        }
    });
}

#[test]
fn a_second_process_exits_2_and_the_first_goes_on() {
    let sandbox = with_quota(&limit("events", 1000));
    let mut first = sandbox.start(ARGS);
    first.feed("one\n");
    first.wait_for_lines(1);
    let second = sandbox.run(ARGS, "two\n").exited(2);
    assert!(second.stderr.contains("locked by another process"), "{}", second.stderr);
    set_quota(&sandbox, &(limit("events", 1000) + ", name: other")).run(ARGS, "").exited(0);
    first.feed("three\n");
    assert_eq!(first.finish().exited(0).text(), "one\nthree\n");
}

#[test]
fn a_data_dir_that_cannot_be_made_exits_2() {
    let run = with_quota(&limit("events", 1)).write("data", "a file").run(ARGS, "one\n").exited(2);
    assert!(run.stderr.contains("Set data_dir"), "{}", run.stderr);
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, run: Finished, content: &[u8], words: &str) {
    let run = run.exited(2);
    assert!(run.stderr.contains(words) && run.stderr.lines().count() == 1, "{}", run.stderr);
    assert_eq!(run.text(), "");
    assert!(fs::read(store_path(sandbox)).unwrap() == content, "the store was changed");
}

#[test]
fn a_damaged_store_is_reported_and_left_as_it_is() {
    let sandbox = with_quota(&limit("events", 1000));
    sandbox.run(ARGS, "one\n").exited(0);
    let sound = fs::read(store_path(&sandbox)).unwrap();
    let cuts = [0, 9, 100, 4096, sound.len() / 2, sound.len() - 1].map(|length| sound[..length].to_vec());
    for content in cuts.into_iter().chain([b"garbage\n".repeat(9000), vec![0; sound.len()]]) {
        fs::write(store_path(&sandbox), &content).unwrap();
        assert_refused(&sandbox, sandbox.run(ARGS, "two\n"), &content, "is damaged");
    }
}

/// After a kill, damage to the last write must not be taken for a write that never finished.
#[test]
fn a_flipped_byte_never_brings_back_spent_capacity() {
    within_one_day(|| {
        for stop in [Worker::finish, kill] {
            let sandbox = with_quota(&(limit("events", 3) + ", partition_fields: [service]"));
            let mut worker = sandbox.start(ARGS);
            worker.feed(events("landmark", 0..3));
            worker.wait_for_lines(3);
            stop(worker);
            let sound = fs::read(store_path(&sandbox)).unwrap();
            let rows = memchr::memmem::find_iter(&sound, "landmark").flat_map(|at| [at, at + 16]);
            let page_starts = (4096..sound.len()).step_by(4096).filter(|&at| sound[at] != 0);
            let mut refusals = 0;
            for at in (0..320).step_by(9).chain(rows).chain(page_starts) {
                let mut content = sound.clone();
                content[at] ^= 0xff;
                fs::write(store_path(&sandbox), &content).unwrap();
                let run = sandbox.run(ARGS, events("landmark", 0..3));
                if run.code == Some(0) {
                    assert_eq!(run.text(), "", "byte {at} was in use");
                } else {
                    assert_refused(&sandbox, run, &content, "is damaged");
                    refusals += 1;
                }
            }
            assert!(refusals > 0);
        }
    });
}

#[test]
fn a_store_from_a_newer_version_is_reported_and_left_as_it_is() {
    let sandbox = with_quota(&limit("events", 1000));
    sandbox.run(ARGS, "one\n").exited(0);
    let database = redb::Database::open(store_path(&sandbox)).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction
        .open_table(redb::TableDefinition::<&str, u64>::new("meta"))
        .unwrap()
        .insert("format", 2)
        .unwrap();
    transaction.commit().unwrap();
    drop(database);
    let content = fs::read(store_path(&sandbox)).unwrap();
    assert_refused(&sandbox, sandbox.run(ARGS, "two\n"), &content, "from a newer logweir");
}

/// A limit on file size makes writes fail as a full disk does, and needs no privileges.
#[cfg(target_os = "linux")]
#[test]
fn events_wait_while_the_disk_cannot_be_written() {
    use std::process::{Command, Stdio};

    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    use crate::client::Api;
    use crate::harness::wait_for;

    within_one_day(|| {
        let sandbox = with_quota(&limit("events", 5));
        sandbox.write("p.yaml", sandbox.read("p.yaml").replacen('{', "{api: {address: '127.0.0.1:0'}, ", 1));
        let mut worker = sandbox.start_with(ARGS, |command| {
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"trap "" XFSZ; exec "$@" >out 2>err"#, "sh"]);
            shell.arg(command.get_program()).args(command.get_args());
            *command = shell;
            command.current_dir(sandbox.path("")).stdin(Stdio::piped())
        });
        let wait_for_text = |file, text| wait_for(text, || sandbox.read(file).contains(text).then_some(()));
        let (pid, usual) = (Some(Pid::from_child(&worker.child)), getrlimit(Resource::Fsize));
        worker.feed(events("a", 0..1));
        wait_for_text("out", "\n");

        prlimit(pid, Resource::Fsize, Rlimit { current: Some(4096), ..usual }).unwrap();
        worker.feed(events("a", 1..9));
        wait_for_text("err", "Matching events wait");
        assert_eq!(sandbox.read("out"), events("a", 0..1));
        let api = Api::at(sandbox.read("err").split(' ').find_map(|word| word.parse().ok()).unwrap());
        api.send("GET", "/readyz", "").refused(503, "quota usage cannot be written");

        prlimit(pid, Resource::Fsize, usual).unwrap();
        api.wait_for_metric("logweir_ready", 1);
        worker.finish().exited(0);
        assert_eq!(sandbox.read("out"), events("a", 0..5));
        assert!(sandbox.read("err").contains("can be written again"));
        assert_eq!(sandbox.run(ARGS, events("a", 9..10)).exited(0).text(), "");
    });
}
