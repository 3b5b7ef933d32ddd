"""Joins a cluster of two CPUs, and prints what its pool of actors does there, as JSON."""

import json
import sys

import ray
from ray.autoscaler.v2.sdk import get_cluster_status

from distopt.engine.pools import ray_pool
from distopt.engine.pools.pool import Demand
from distopt.engine.pools.ray_cluster import joined_cluster


def serve_until(condition, workers):
    while not (result := condition()):
        pool.idle(Demand(workers, seconds=100))
        pool.wait(0.1)
    return result


def demand():
    asked = get_cluster_status(address).resource_demands.ray_task_actor_demand
    return [dict(group.bundle) for each in asked for group in each.bundles_by_count]


def free_cpus():
    return ray.available_resources().get("CPU", 0)


address, said = sys.argv[1], []
ray_pool.SILENCE_SECONDS = ray_pool.IDLE_SECONDS = 0.2
with joined_cluster(address):
    others_work = ray.util.placement_group([{"CPU": 1}] * 2)
    others_work.wait(300)
    pool = ray_pool.RayPool(None, said.append)
    seen = {"demand": serve_until(demand, workers=2), "said": serve_until(lambda: said, workers=2)}
    ray.util.remove_placement_group(others_work)
    serve_until(lambda: pool.n_actors == 2 and not free_cpus(), workers=2)
    seen["given back"] = serve_until(free_cpus, workers=1)
    pool.close()
print(json.dumps(seen))
