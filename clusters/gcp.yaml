# An autoscaling cluster on Google Cloud: a head that only coordinates, and preemptible workers.
# From the top of the checkout:
#   ray up clusters/gcp.yaml
#   ray dashboard clusters/gcp.yaml    # a tunnel to http://127.0.0.1:8265
cluster_name: distopt
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: YOUR_PROJECT
  region: us-west1
  availability_zone: us-west1-a
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      machineType: n2-standard-4
      disks: &disk
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 50
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      machineType: n2-standard-16
      disks: *disk
      scheduling:
        - preemptible: true

# `ray up` copies your token (~/.ray/auth_token, made if there is none) to every node.
auth_mode: token

file_mounts:
  ~/distopt: .
rsync_exclude: ["**/.git", "**/.venv*", "**/runs", "**/__pycache__"]

setup_commands:
  - sudo apt-get update && sudo apt-get install -y python3-venv
  - python3 -m venv ~/distopt-env
  - grep -q distopt-env ~/.bashrc || echo 'source ~/distopt-env/bin/activate' >> ~/.bashrc
  - ~/distopt-env/bin/pip install -c ~/distopt/clusters/versions.txt ~/distopt
head_setup_commands:
  - ~/distopt-env/bin/pip install google-api-python-client cryptography

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
