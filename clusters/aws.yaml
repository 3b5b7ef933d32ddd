# An autoscaling cluster on AWS: a head that only coordinates, and spot workers.
# From the top of the checkout:
#   ray up clusters/aws.yaml
#   ray dashboard clusters/aws.yaml    # a tunnel to http://127.0.0.1:8265
cluster_name: distopt
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # The id itself, since the head's default role may not look up a name. For Ubuntu 24.04:
      #   aws ssm get-parameter --region us-west-2 --query Parameter.Value --output text --name \
      #     /aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      ImageId: &ubuntu YOUR_AMI_ID
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 50}
  worker:
    min_workers: 0
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: c6i.4xlarge
      ImageId: *ubuntu
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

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
  - ~/distopt-env/bin/pip install boto3

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
