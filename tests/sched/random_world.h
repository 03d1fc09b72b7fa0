// Seeded clusters and workloads for the property tests. Both are text, so a failure can be read.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "planner/sim_cluster.h"

namespace hpcsched::test {

struct WorldKind {
  std::string policy = "backfill";
  std::string plugin = "cons_tres";
  bool topology = false;
  // Preemption, shared CPUs and exclusive users, which the naive planner does not know, and jobs
  // inside the one plain reservation.
  bool contested = false;
  // Nothing that may rightly put a later job first: no priorities, tiers, outages or begin times.
  bool orderly = false;
  std::optional<int> group_size;                 // A third of the nodes.
  bool shards = false;                           // Some jobs share GPUs.
  std::shared_ptr<SchedulingPolicy> own_policy;  // Instead of `policy`.
  bool blocks = false;  // topology/block, with segments and jobs that share no block.
  // Reservations of nodes, cores and GPUs, which may be magnetic, flexible or floating, with jobs.
  bool reservations = false;
};

class RandomWorld {
 public:
  RandomWorld(const WorldKind& kind, uint32_t seed);

  SimCluster& cluster() { return cluster_; }
  void Submit(int jobs);
  // Submits jobs over time, among outages, and runs until all is quiet.
  void Run();
  // Those that have no deadline or reservation to miss.
  const std::vector<JobId>& feasible_jobs() const { return feasible_; }
  std::string Story() const { return story_; }

 private:
  int Between(int least, int most);
  bool OneIn(int count) { return Between(1, count) == 1; }
  std::string AnyOf(const std::vector<std::string>& choices);
  std::string AnyNode();

  SimSetup MakeSetup();
  std::string BlockLines();
  std::string Size();
  std::string Place();
  std::string Component();
  void AddReservation();
  void AddReservationOf(const std::string& name, int group, int cores, int gpus = 0);
  void AddManyReservations();
  void SubmitOne();

  WorldKind kind_;
  std::mt19937 random_;
  std::string story_;
  int group_size_;  // There are three groups of nodes.
  bool whole_nodes_only_;
  SimCluster cluster_;
  std::vector<JobId> feasible_;
  bool has_reservation_ = false;
  std::vector<std::string> open_reservations_;
};

}  // namespace hpcsched::test
