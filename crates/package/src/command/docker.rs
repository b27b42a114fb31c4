//! `docker run` and `podman run`.

use super::launcher::Launcher;
use crate::{
    error::Result,
    process::{
        names,
        words::{Flags, Words},
    },
    spec::{Container, Form, Reference},
};

pub(super) const DOCKER: Launcher =
    Launcher { is_called: |name| matches!(name, "docker" | "podman"), read };

const FLAGS: Flags = Flags {
    launcher: "docker run",
    switches: "-i --interactive -t --tty --rm --init -q --quiet --read-only --privileged -P \
        --publish-all --no-healthcheck --sig-proxy --replace",
    valued: "-e --env --env-file -v --volume --mount --tmpfs -p --publish --expose --name \
        --network --net --add-host --dns -h --hostname -u --user --userns --group-add -w --workdir \
        -l --label -m --memory --memory-swap --cpus --pids-limit --shm-size --ulimit --cap-add \
        --cap-drop --security-opt --device --gpus --ipc --pid --platform --pull --entrypoint \
        --log-driver --log-opt --stop-signal --stop-timeout -a --attach --secret",
    clusters: true,
};

fn read(program: &str, words: &mut Words) -> Result<Form> {
    words.skip("container");
    if !words.skip("run") {
        return Err(names::not_a_subject(&names::of_program(program)));
    }
    let flags = words.flags(&FLAGS)?;
    let image = Reference::parse(&words.operand("docker run", "image")?)?;
    Ok(Form::Container(Container { engine: program.to_owned(), flags, image }))
}
