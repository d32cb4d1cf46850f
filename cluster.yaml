# An autoscaling Ray cluster on AWS. From the root of this checkout:
#   ray up cluster.yaml          starts it, with basketry installed from these files
#   ray dashboard cluster.yaml   forwards its job API to 127.0.0.1:8265 over SSH
#   ray down cluster.yaml        ends it
# docs/cluster.md walks through it, with the token and the two instance profiles.
cluster_name: basketry
max_workers: 16
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py314-cpu
  container_name: basketry
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the head plans; it runs no tasks
    node_config:
      InstanceType: m7a.xlarge
      IamInstanceProfile: {Name: basketry-head}  # EC2, your buckets, and passing the workers' role
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}]
  worker:
    min_workers: 1
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: m7a.4xlarge
      IamInstanceProfile: {Name: basketry-worker}  # your buckets
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 300}}]

# Only the code and the token go to the nodes, never the data beside them.
file_mounts:
  /home/ray/basketry/engine: ./engine
  /home/ray/basketry/workers: ./workers
  /home/ray/basketry/pyproject.toml: ./pyproject.toml
  /home/ray/basketry/requirements.lock: ./requirements.lock
  /home/ray/basketry/README.md: ./README.md
  /home/ray/.ray/auth_token: ~/.ray/auth_token
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - pip install --constraint /home/ray/basketry/requirements.lock /home/ray/basketry
head_setup_commands:
  - pip install boto3==1.40.0
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    RAY_AUTH_MODE=token ray start --head --port=6379 --object-manager-port=8076
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
