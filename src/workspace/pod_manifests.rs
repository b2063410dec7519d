//! What the cluster is asked to make for a conversation: a Job with one pod, and a claim on a volume.

use std::time::Duration;

use serde_json::{Value, json};

use crate::config::Kubernetes;

/// A new node may have to come up, and pull the image.
pub(super) const LONGEST_START: Duration = Duration::from_secs(300);
/// Its value is the name of the conversation's volume.
pub(super) const OWNER_LABEL: &str = "threadline/conversation";
/// A file in the pod. Making it puts the pod's end off.
pub(super) const WANTED: &str = "/tmp/.threadline-wanted";

/// The pod's first process. It exits once nothing has been run in the pod for a while, and the cluster then removes the
/// Job. So no pod depends on a gateway to end. What `kubectl exec` starts has no parent inside the pod.
fn keeper(idle_seconds: u32) -> String {
    format!(
        r#"trap 'exit 143' TERM; idle=0
while [ $idle -lt {idle_seconds} ]; do
    sleep 1 & wait $!
    if rm {WANTED} 2>/dev/null || [ "$(grep -ls '^PPid:.0$' /proc/[0-9]*/status | wc -l)" -gt 1 ]
    then idle=0; else idle=$((idle + 1)); fi
done"#
    )
}

fn labels(volume: Option<&str>) -> Value {
    json!({"app.kubernetes.io/name": "threadline-agent", OWNER_LABEL: volume.unwrap_or_default()})
}

pub(super) fn claim(name: &str, settings: &Kubernetes) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "labels": labels(Some(name))},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": settings.storage_class,
            "resources": {"requests": {"storage": settings.storage}},
        },
    })
}

/// With no `volume`, the home folder ends with the pod.
pub(super) fn job(name: &str, volume: Option<&str>, settings: &Kubernetes) -> Value {
    let Kubernetes { image, cpu, memory, home, user, idle_seconds, .. } = settings;
    let home_volume = match volume {
        Some(claim) => json!({"name": "home", "persistentVolumeClaim": {"claimName": claim}}),
        None => json!({"name": "home", "emptyDir": {}}),
    };
    let container = json!({
        "name": "agent",
        "image": image,
        "command": ["sh", "-c", keeper(*idle_seconds)],
        "env": [{"name": "HOME", "value": home}],
        "workingDir": home,
        // An agent mostly waits for its model, so it holds on to little of the processor.
        "resources": {"requests": {"cpu": "10m", "memory": memory}, "limits": {"cpu": cpu, "memory": memory}},
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "home", "mountPath": home}],
    });
    // A volume is attached to one node, and a pod with other settings may still have it.
    let same_node = json!({"labelSelector": {"matchLabels": labels(volume)}, "topologyKey": "kubernetes.io/hostname"});
    let same_node = json!({"weight": 100, "podAffinityTerm": same_node});
    let pod = json!({
        "restartPolicy": "Never",
        "affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [same_node]}},
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": user,
            "runAsGroup": user,
            "fsGroup": user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [home_volume],
    });
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels(volume)},
        "spec": {
            "backoffLimit": 0,
            // A pod that never starts cannot end by itself. This is taken off once it runs.
            "activeDeadlineSeconds": LONGEST_START.as_secs() + 60,
            "ttlSecondsAfterFinished": 0,
            "template": {"metadata": {"labels": labels(volume)}, "spec": pod},
        },
    })
}
