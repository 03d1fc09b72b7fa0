#include "sched/random_world.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "sched/state/view.h"

namespace hpcsched::test {

// The planner searches clusters of more than 16 nodes in another way, so both sizes are drawn.
RandomWorld::RandomWorld(const WorldKind& kind, uint32_t seed)
    : kind_(kind),
      random_(seed),
      story_(absl::StrCat("seed ", seed, "\n")),
      group_size_(kind.group_size.value_or(Between(2, 8))),
      whole_nodes_only_(OneIn(5)),
      cluster_(MakeSetup()) {}

int RandomWorld::Between(int least, int most) {
  return least + static_cast<int>(random_() % (most - least + 1));
}

std::string RandomWorld::AnyOf(const std::vector<std::string>& choices) {
  return choices[random_() % choices.size()];
}

std::string RandomWorld::AnyNode() { return absl::StrCat("n", Between(1, 3 * group_size_)); }

SimSetup RandomWorld::MakeSetup() {
  const auto group = [this](int index) {
    return absl::StrFormat("n[%d-%d]", (index * group_size_) + 1, (index + 1) * group_size_);
  };
  const bool alike = OneIn(3);
  const std::string small = "Sockets=1 CoresPerSocket=4 RealMemory=8000";
  const std::string threads = "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16000";
  const std::string gpus =
      absl::StrCat("Sockets=2 CoresPerSocket=4 RealMemory=12000 Gres=gpu:a:2,gpu:b:1",
                   kind_.shards ? ",shard:10" : "");
  std::string conf = absl::StrCat("SchedulerType=sched/", kind_.policy, "\nSelectType=select/",
                                  kind_.plugin, "\nGresTypes=gpu\nLicenses=solver:3\n");
  if (kind_.plugin != "linear") {
    conf += "SelectTypeParameters=" + AnyOf({"CR_Core_Memory", "CR_CPU_Memory", "CR_Core"}) + "\n";
  }
  const std::string features[] = {"old", "new,ib", "new"};
  const std::string hardware[] = {alike ? gpus : small, alike ? gpus : threads, gpus};
  for (int index = 0; index < 3; ++index) {
    absl::StrAppendFormat(&conf, "NodeName=%s %s Features=%s Weight=%d\n", group(index),
                          hardware[index], features[index], OneIn(4) ? 2 : 1);
  }
  std::string main_extras;
  if (kind_.contested) {
    conf += "PreemptType=preempt/partition_prio\nPreemptMode=" +
            AnyOf({"REQUEUE", "CANCEL", "SUSPEND,GANG"}) + "\n";
    main_extras = AnyOf({"", "", "OverSubscribe=YES:2", "OverSubscribe=FORCE:3"});
  }
  absl::StrAppendFormat(&conf, "PartitionName=main Nodes=ALL Default=YES %s\n", main_extras);
  absl::StrAppendFormat(&conf, "PartitionName=side Nodes=%s,%s PriorityTier=%d\n", group(1),
                        group(2), kind_.orderly ? 1 : Between(1, 3));
  std::string topology;
  if (kind_.topology) {
    conf += "TopologyPlugin=topology/tree\n";
    for (int index = 0; index < 3; ++index) {
      absl::StrAppendFormat(&topology, "SwitchName=s%d Nodes=%s\n", index, group(index));
    }
    topology += "SwitchName=top Switches=s[0-2]\n";
  }
  if (kind_.blocks) {
    conf += "TopologyPlugin=topology/block\n";
    topology = BlockLines();
  }
  story_ += conf + topology;
  return {.slurm_conf = conf, .topology_conf = topology, .policy = kind_.own_policy};
}

// The nodes that are left over are in no block.
std::string RandomWorld::BlockLines() {
  const int size = Between(2, 4);
  std::string lines;
  for (int last = size; last <= 3 * group_size_; last += size)
    absl::StrAppendFormat(&lines, "BlockName=b%d Nodes=n[%d-%d]\n", last, last - size + 1, last);
  const int base = size > 2 && OneIn(3) ? size - 1 : size;
  return lines + AnyOf({"", absl::StrCat("BlockSizes=", base, "\n"),
                        absl::StrCat("BlockSizes=", base, ",", 2 * base, "\n"),
                        absl::StrCat("BlockSizes=", base, ",", 4 * base, "\n")});
}

std::string RandomWorld::Size() {
  const int nodes = Between(1, OneIn(4) ? 3 * group_size_ : 3);
  const int cpus = Between(1, 4);
  const int few = Between(1, 3);
  if (kind_.shards && OneIn(3)) return absl::StrFormat("nodes=%d gres=shard:%d", few, cpus);
  const int kind = whole_nodes_only_ ? 0 : Between(0, 11);
  switch (kind) {
    case 0:
    case 1:
      return absl::StrFormat("nodes=%d exclusive", nodes);
    case 2:
      return absl::StrFormat("nodes=%d-%d ntasks-per-node=%d", nodes, nodes + few, cpus);
    case 3:
      return absl::StrFormat("ntasks=%d cpus-per-task=%d", nodes * cpus, few);
    case 4:
      return absl::StrFormat("nodes=%d ntasks=%d mem-per-cpu=%d", nodes, nodes * cpus, few * 700);
    case 5:
      return absl::StrFormat("nodes=%d gres=gpu:%s%d", few, AnyOf({"", "a:", "b:"}), 1 + cpus / 3);
    case 6:
      return absl::StrFormat("gpus=%d mem-per-gpu=2000 cpus-per-gpu=%d", few + cpus, few);
    case 7:
      return absl::StrFormat("ntasks=%d gpus-per-task=1", few + cpus);
    case 8:
      return absl::StrFormat("nodes=%d mincpus=%d mem=%d", nodes, cpus, few * 3000);
    default:
      return absl::StrFormat("cpus-per-task=%d mem=%d", cpus, few * 2500);
  }
}

std::string RandomWorld::Place() {
  switch (Between(0, 19)) {
    case 0:
      return " nodelist=" + AnyNode();
    case 1:
      return " exclude=" + AnyNode();
    case 2:
      return " contiguous";
    case 3:
    case 4:
      return " constraint=" +
             AnyOf({"new", "new&ib", "old|ib", "[old|new]", "ib*1", "[old*1&new*1]"});
    case 5:
      return " prefer=ib";
    case 6:
    case 7:
      return " partition=" + AnyOf({"side", "side,main", "main,side"});
    case 8:
    case 9:
      return kind_.topology ? " switches=1" : "";
    default:
      return "";
  }
}

std::string RandomWorld::Component() {
  std::string words = Size();
  words += Place();
  if (kind_.blocks && OneIn(4)) words += absl::StrCat(" segment=", Between(1, 3));
  if (kind_.blocks && OneIn(8)) words += " exclusive=topo";
  if (OneIn(8)) words += absl::StrCat(" licenses=solver:", Between(1, 2));
  if (kind_.contested && !absl::StrContains(words, "exclusive")) {
    words += AnyOf({"", "", "", " oversubscribe", " oversubscribe", " exclusive=user"});
  }
  if (kind_.contested && !absl::StrContains(words, "partition") && OneIn(4)) {
    words += " partition=side";
  }
  return words;
}

void RandomWorld::AddReservation() {
  Reservation reservation{.name = "r"};
  reservation.start = kEpoch + absl::Minutes(Between(0, 90));
  reservation.duration = absl::Minutes(Between(10, 120));
  reservation.node_list = absl::StrFormat("n[1-%d]", Between(1, 3 * group_size_));
  absl::StrAppend(&story_, "reserved ", reservation.node_list, " from ",
                  absl::FormatDuration(reservation.start - kEpoch), " for ",
                  absl::FormatDuration(reservation.duration), "\n");
  cluster_.AddReservation(reservation);
  has_reservation_ = true;
}

// Some nodes of one group. Without cores it holds them whole.
void RandomWorld::AddReservationOf(const std::string& name, int group, int cores, int gpus) {
  Reservation reservation{.name = name};
  // Those of whole nodes follow each other.
  reservation.start =
      kEpoch + absl::Minutes(name == "later" ? Between(100, 130) : Between(0, 1) * Between(0, 40));
  reservation.duration = absl::Minutes(Between(20, 60));
  const int first = (group * group_size_) + 1;
  const int last = first + Between(0, group_size_ - 1);
  reservation.node_list = absl::StrFormat("n[%d-%d]", first, last);
  for (int node = first; node <= last && cores > 0; ++node) {
    reservation.parts.push_back({absl::StrCat("n", node), cores});
    if (gpus > 0) reservation.parts.back().gres = {{"gpu", "a", gpus}};
  }
  if (gpus > 0) reservation.gres = {{"gpu", "", gpus}};
  if (cores > 0 && (gpus == 0 || OneIn(2))) reservation.core_counts = {cores};
  reservation.flexible = OneIn(4);
  reservation.magnetic = OneIn(3);
  absl::StrAppendFormat(
      &story_, "reservation %s: %s, %d cores%s, %d GPUs, from %s for %s%s%s\n", name,
      reservation.node_list, cores, reservation.core_counts.empty() ? " or more" : "", gpus,
      absl::FormatDuration(reservation.start - kEpoch), absl::FormatDuration(reservation.duration),
      reservation.flexible ? ", flexible" : "", reservation.magnetic ? ", magnetic" : "");
  cluster_.AddReservation(reservation);
  open_reservations_.push_back(name);
}

void RandomWorld::AddManyReservations() {
  if (OneIn(2)) AddReservationOf("whole", 0, 0);
  if (OneIn(3)) AddReservationOf("later", 0, 0);
  if (kind_.plugin != "linear") {
    if (!OneIn(3)) AddReservationOf("cores", 1, Between(1, 2));
    if (OneIn(3)) AddReservationOf("beside", 1, 1);
    if (!kind_.shards && !OneIn(3)) AddReservationOf("gpus", 2, Between(1, 4), Between(1, 2));
    if (OneIn(4)) AddReservationOf("beside_gpus", 2, 2);
  }
  if (!OneIn(3)) return;
  Reservation floating{.name = "floating",
                       .start = kEpoch,
                       .duration = absl::Hours(24 * 400),
                       .node_list = AnyNode()};
  floating.float_lead = absl::Minutes(Between(1, 5) * 10);
  absl::StrAppend(&story_, floating.node_list, " is reserved from ",
                  absl::FormatDuration(*floating.float_lead), " ahead\n");
  cluster_.AddReservation(floating);
}

void RandomWorld::SubmitOne() {
  const auto minute = static_cast<int>(absl::ToInt64Minutes(cluster_.now() - kEpoch));
  const int limit = OneIn(2) ? Between(1, 6) * 10 : Between(2, 90);
  std::string words = Component() + absl::StrCat(" time=", limit);
  SimJob job{.user = UserId(Between(1, 2))};
  if (!OneIn(3)) job.run_time = absl::Minutes(Between(1, limit));
  bool may_miss = false;
  const int extra = Between(0, 19);
  if (extra == 0) {
    words += " : " + Component() + absl::StrCat(" time=", limit);
  } else if (extra == 1) {
    job.elements = Between(2, 5);
  } else if (extra == 2) {
    words += absl::StrCat(" time-min=", Between(1, limit));
  } else if (extra == 3 && !kind_.orderly) {
    words += absl::StrCat(" begin=", minute + Between(1, 60));
  } else if (extra == 4) {
    words += absl::StrCat(" deadline=", minute + limit + Between(0, 120));
    may_miss = true;
  } else if (extra <= 6 && !kind_.orderly) {
    words += absl::StrCat(" priority=", Between(2, 4));
  } else if (extra <= 8 && kind_.contested && has_reservation_) {
    words += " reservation=r";
    may_miss = true;
  }
  if (!open_reservations_.empty() && OneIn(3)) words += " reservation=" + AnyOf(open_reservations_);
  const size_t blocked = cluster_.state().view().blocked.jobs().size();
  const absl::StatusOr<JobId> id = cluster_.TrySubmit(words, job);
  if (!id.ok()) return;
  // Components may each fit the cluster, and not all together.
  may_miss = may_miss || cluster_.state().view().blocked.jobs().size() > blocked;
  absl::StrAppendFormat(&story_, "minute %d: job %d (user %d, x%d) %s\n", minute, id->value(),
                        job.user.value(), job.elements, words);
  if (!may_miss) feasible_.push_back(*id);
}

void RandomWorld::Submit(int jobs) {
  for (; jobs > 0; --jobs) SubmitOne();
}

void RandomWorld::Run() {
  if (kind_.reservations) {
    AddManyReservations();
  } else if (OneIn(3)) {
    AddReservation();
  }
  for (int burst = 0; burst < 4; ++burst) {
    Submit(Between(2, 12));
    const std::string down = !kind_.orderly && OneIn(4) ? AnyNode() : "";
    if (!down.empty()) {
      story_ += down + " is down for a while\n";
      cluster_.SetUsable(down, false);
    }
    cluster_.RunFor(absl::Minutes(Between(1, 25)));
    if (!down.empty()) cluster_.SetUsable(down, true);
  }
  cluster_.RunUntilIdle();
}

}  // namespace hpcsched::test
