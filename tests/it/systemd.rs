//! The unit, under a real systemd.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};

use crate::deploy::{deployed, succeed};
use crate::harness::{Sandbox, binary, wait_for};

/// Runs a user's systemd in a mount namespace and a cgroup of its own, where it sees no other process
/// and no other unit. The sandbox is at /run/box, since the unit hides /tmp.
const BOOT: &str = r#"
echo $$ >"$1/cgroup.procs"
exec unshare --mount --cgroup sh -ec '
    mount -t tmpfs none /sys/fs/cgroup
    mount -t cgroup2 none /sys/fs/cgroup
    mount -t tmpfs none /run
    mkdir -p /run/systemd/system /run/box /run/disk
    mount -t tmpfs -o size=16m none /run/disk
    mount --bind . /run/box
    ln -s /run/box/run/systemd/inaccessible /run/systemd
    mount --bind "$0" /run/box/logweir
    exec env -i HOME=/run/box XDG_RUNTIME_DIR=/run/box/run SYSTEMD_UNIT_PATH=/run/box/units \
        SYSTEMD_GENERATOR_PATH=/run/box/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/box/none \
        /lib/systemd/systemd --user --log-target=null' "$2"
"#;

/// There is no such user and no journal here.
const OVERRIDES: &str = "
[Service]
User=
WorkingDirectory=/run/box
ReadWritePaths=/run/disk
StandardError=append:/run/box/journal
RestartSec=100ms
";

const PIPELINE: &str = "
sources: [{type: tcp, address: '127.0.0.1:0'}]
processors: [{type: throttle, threshold: 10, window: 1m}]
";

struct Systemd {
    sandbox: Sandbox,
    cgroup: PathBuf,
    manager: Child,
}

impl Systemd {
    fn boot(pipeline: &str) -> Self {
        let sandbox = Sandbox::new();
        for folder in ["run", "units"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        let unit = (deployed("logweir.service").replace("/etc/logweir/", "/run/box/"))
            .replace("/usr/bin/", "/run/box/")
            .replace("/etc/default/logweir", "/run/box/variables");
        (sandbox.write("units/logweir.service", unit + OVERRIDES))
            .write("units/default.target", "[Unit]")
            .write("units/basic.target", "[Unit]")
            .write("logweir", "")
            .write("pipeline.yaml", pipeline);

        let mounts = succeed(Command::new("findmnt").args(["-nft", "cgroup2", "-o", "TARGET"]));
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = own.lines().find_map(|line| line.strip_prefix("0::/")).unwrap();
        let cgroup = Path::new(mounts.trim()).join(own).join(format!("logweir-test-{}", fastrand::u64(..)));
        fs::create_dir(&cgroup).unwrap();
        let mut boot = Command::new("sh");
        boot.args(["-ec", BOOT, "sh"]).arg(&cgroup).arg(binary()).current_dir(sandbox.path(""));
        let manager = boot.stderr(File::create(sandbox.path("manager")).unwrap()).spawn().unwrap();
        let mut systemd = Self { sandbox, cgroup, manager };
        wait_for("systemd", || {
            assert_eq!(systemd.manager.try_wait().unwrap(), None, "{}", systemd.sandbox.read("manager"));
            systemd.systemctl("start").status.success().then_some(())
        });
        systemd
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("XDG_RUNTIME_DIR", self.sandbox.path("run")).env_remove("DBUS_SESSION_BUS_ADDRESS");
        command
    }

    fn systemctl(&self, words: &str) -> Output {
        self.command("systemctl").arg("--user").args(words.split(' ')).arg("logweir").output().unwrap()
    }

    fn show(&self, property: &str) -> String {
        String::from_utf8(self.systemctl(&format!("show -P {property}")).stdout).unwrap().trim().into()
    }

    #[track_caller]
    fn reload(&self, succeeds: bool, message: &str) {
        let before = self.sandbox.read("journal").len();
        let has_succeeded = self.systemctl("reload").status.success();
        let journal = self.sandbox.read("journal").split_off(before);
        assert!(has_succeeded == succeeds && journal.contains(message), "{has_succeeded}: {journal}");
    }

    fn wait_for_journal(&self, text: &str) {
        wait_for(text, || self.sandbox.read("journal").contains(text).then_some(()));
    }
}

impl Drop for Systemd {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}{}", self.sandbox.read("manager"), self.sandbox.read("journal"));
        }
        self.systemctl("stop");
        let _ = self.manager.kill();
        let _ = self.manager.wait();
        let _ = Command::new("find").arg(&self.cgroup).args(["-type", "d", "-delete"]).status();
    }
}

#[test]
#[ignore = "needs systemd, and root"]
fn a_reload_fails_and_says_why_whenever_the_worker_refuses() {
    let systemd = Systemd::boot(PIPELINE);
    systemd.wait_for_journal("listening on");
    systemd.reload(true, "reloaded the pipeline file");
    let worker = systemd.show("MainPID");

    systemd
        .sandbox
        .write("variables", "LIMIT=5\n")
        .write("pipeline.yaml", PIPELINE.replace("10", "'${LIMIT}'"));
    systemd.reload(false, "LIMIT is not set");
    assert_eq!((systemd.show("ActiveState"), systemd.show("MainPID")), ("active".into(), worker));

    assert!(systemd.systemctl("restart").status.success());
    systemd.reload(true, "reloaded the pipeline file");
    systemd.sandbox.write("pipeline.yaml", PIPELINE.replace("window", "widnow"));
    systemd.reload(false, "widnow");
}

#[test]
#[ignore = "needs systemd, and root"]
fn a_missing_certificate_is_retried_until_it_is_there() {
    let systemd =
        Systemd::boot(&PIPELINE.replace("type: tcp", "type: tcp, tls: {crt_file: a.crt, key_file: a.key}"));
    // More often than systemd allows by default.
    wait_for("restarts", || systemd.show("NRestarts").parse::<u32>().ok().filter(|&count| count > 5));
    systemd.wait_for_journal("a.crt");
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    systemd.sandbox.write("a.key", made.signing_key.serialize_pem()).write("a.crt", made.cert.pem());
    systemd.wait_for_journal("listening on");
}

#[test]
#[ignore = "needs systemd, and root"]
fn a_full_disk_is_retried_until_it_has_room() {
    let systemd = Systemd::boot(PIPELINE);
    systemd.wait_for_journal("listening on");
    let filler = format!("/proc/{}/root/run/disk/filler", systemd.manager.id());
    assert_eq!(fs::write(&filler, vec![0; 17 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
    let quota = "type: quota, limit: {enforce: events, limit: 10}";
    let pipeline =
        PIPELINE.replace("type: throttle, threshold: 10, window: 1m", quota) + "data_dir: /run/disk";
    systemd.sandbox.write("pipeline.yaml", pipeline);
    systemd.systemctl("restart");
    systemd.wait_for_journal("No space left");
    fs::remove_file(filler).unwrap();
    wait_for("a start", || {
        (systemd.sandbox.read("journal").matches("listening on").count() == 2).then_some(())
    });
}

#[test]
#[ignore = "needs systemd, and root"]
fn a_bad_pipeline_fails_the_unit_and_is_not_retried() {
    let systemd = Systemd::boot(&PIPELINE.replace("window", "widnow"));
    wait_for("the failure", || (systemd.show("ActiveState") == "failed").then_some(()));
    assert_eq!([systemd.show("ExecMainStatus"), systemd.show("NRestarts")], ["78", "0"]);
    systemd.wait_for_journal("widnow");
}

#[test]
#[ignore = "needs systemd, and root"]
fn logrotate_s_script_reopens_the_sink_with_no_program_but_systemctl() {
    let sink = "sinks: [{type: file, path: run/logweir/kept.log}]";
    let systemd = Systemd::boot(&format!("{PIPELINE}{sink}"));
    systemd.wait_for_journal("listening on");
    let (sandbox, rules) = (&systemd.sandbox, deployed("logrotate.conf"));
    fs::rename(sandbox.path("run/logweir/kept.log"), sandbox.path("kept.log.1")).unwrap();
    symlink("/bin/systemctl", sandbox.path("units/systemctl")).unwrap();
    let script = rules.split_once("postrotate").unwrap().1.split_once("endscript").unwrap().0;
    let script = script.replace("systemctl", "systemctl --user");
    succeed(systemd.command("/bin/sh").args(["-c", &script]).env("PATH", sandbox.path("units")));
    wait_for("a new file", || sandbox.path("run/logweir/kept.log").exists().then_some(()));
    assert_eq!(systemd.show("NRestarts"), "0");
}
