# A cluster of machines that you reach over SSH. All need the same Python, 3.11 or later.
# From the top of the checkout:
#   ray up clusters/own-machines.yaml
#   ray dashboard clusters/own-machines.yaml    # a tunnel to http://127.0.0.1:8265
cluster_name: distopt

provider:
  type: local
  head_ip: HEAD_HOST
  worker_ips: [WORKER_HOST_1, WORKER_HOST_2]
auth:
  ssh_user: YOUR_USER
  # `ray up` copies this key to the head, which reaches the workers with it. So make one that opens
  # nothing else, and give it to each machine:
  #   ssh-keygen -t ed25519 -N '' -f ~/.ssh/distopt_cluster
  #   ssh-copy-id -i ~/.ssh/distopt_cluster YOUR_USER@HOST
  ssh_private_key: ~/.ssh/distopt_cluster

# `ray up` copies your token (~/.ray/auth_token, made if there is none) to every node.
auth_mode: token

file_mounts:
  ~/distopt: .
rsync_exclude: ["**/.git", "**/.venv*", "**/runs", "**/__pycache__"]

setup_commands:
  - python3 -m venv ~/distopt-env
  - grep -q distopt-env ~/.bashrc || echo 'source ~/distopt-env/bin/activate' >> ~/.bashrc
  - ~/distopt-env/bin/pip install -c ~/distopt/clusters/versions.txt ~/distopt
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
