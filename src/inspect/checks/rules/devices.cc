// Whether the GPUs can be reached, once the driver is in place.
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "inspect/checks/rules.h"

namespace curig {
namespace {

constexpr int kNoDevice = 100;  // CUDA_ERROR_NO_DEVICE

bool is_numbered(std::string_view node, std::string_view start) {
  return eat_prefix(node, start) && parse_unsigned(node);
}

std::optional<struct stat> system_program(const Diagnosis& d, const std::string& name) {
  return d.survey.root().status(d.survey.find_on_path(name).value_or("/usr/bin/" + name));
}

bool is_in_doubt(const Diagnosis& d) {
  return d.assumptions.checks_installed_driver() && !d.driver.probe.works();
}

bool has_usual_nodes(const Diagnosis& d) { return is_in_doubt(d) && !d.machine.is_wsl_or_jetson(); }

Findings device_finding(Finding finding) {
  finding.about.push_back({Topic::Kind::devices});
  if (finding.severity == Severity::error) finding.explains.push_back({Topic::Kind::machine});
  return {std::move(finding)};
}

Findings check_uvm(const Diagnosis& d) {
  if (!has_usual_nodes(d) || !d.machine.has_module ||
      holds(d.machine.device_nodes, "/dev/nvidia-uvm"))
    return {};
  const auto helper = system_program(d, "nvidia-modprobe");
  const bool heals = helper && (helper->st_mode & S_ISUID) != 0;
  const fix::Step on_the_host = fix::Advice{
      "on the host run sudo nvidia-modprobe -u -c 0, then start the container again with --device "
      "/dev/nvidia-uvm"};
  const fix::Step here = fix::ShellCommand{
      "sudo modprobe nvidia-uvm && sudo mknod -m 666 /dev/nvidia-uvm c \"$(awk '$2 == "
      "\"nvidia-uvm\" {print $1}' /proc/devices)\" 0"};
  return device_finding(
      {Code::uvm_missing,
       "/dev/nvidia-uvm does not exist, and CUDA needs it although nvidia-smi does not",
       {heals ? "nvidia-modprobe is setuid, so the first CUDA program will make it"
              : "there is no setuid nvidia-modprobe to load the nvidia_uvm module and make it"},
       {d.machine.is_container ? on_the_host : here},
       heals ? Severity::note : Severity::error});
}

// The module gets a new number each time it is loaded, and a node that was made before then, or
// that a container's runtime has on record, leads elsewhere.
Findings check_uvm_number(const Diagnosis& d) {
  const auto node = d.survey.root().status("/dev/nvidia-uvm");
  if (!has_usual_nodes(d) || !node || !S_ISCHR(node->st_mode)) return {};
  const std::string devices = d.survey.root().read("/proc/devices");
  for (const std::string_view line : words(devices, '\n')) {
    const auto parts = words(line);
    if (parts.size() != 2 || parts[1] != "nvidia-uvm" ||
        parse_unsigned(parts[0]) == major(node->st_rdev))
      continue;
    return device_finding(
        {Code::uvm_missing,
         strf("/dev/nvidia-uvm is the device {}, and the kernel's is now {}", major(node->st_rdev),
              parts[0]),
         {"that number changes when the module is loaded again; this is error 999"},
         {d.machine.is_container
              ? fix::Step(fix::Advice{
                    "on the host, write the CDI file again (nvidia-ctk cdi generate) or "
                    "mend the container's list of devices, and recreate the container"})
              : fix::ShellCommand{"sudo rm /dev/nvidia-uvm && sudo nvidia-modprobe -u -c 0"}}});
  }
  return {};
}

// Slurm says which GPUs it gave a job, and most clusters close the others to it.
bool is_job_without_gpu(const Diagnosis& d) {
  const auto is_set = [&](std::string_view name) { return d.survey.variable(name).has_value(); };
  return is_in_doubt(d) && d.machine.has_module && is_set("SLURM_JOB_ID") &&
         std::ranges::none_of(
             words("SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE CUDA_VISIBLE_DEVICES"),
             is_set) &&
         (d.driver.probe.end == Probe::End::not_started || d.driver.probe.code == kNoDevice);
}

Findings check_job(const Diagnosis& d) {
  if (!is_job_without_gpu(d)) return {};
  return device_finding({Code::devices_hidden,
                         "this Slurm job was given no GPU",
                         {"SLURM_JOB_ID is set, and SLURM_JOB_GPUS and SLURM_STEP_GPUS are not"},
                         {fix::Advice{"submit the job with --gres=gpu:1"}}});
}

// A scheduler may close the GPUs of other jobs, so one that opens is enough.
Findings check_access(const Diagnosis& d) {
  if (!is_in_doubt(d) || is_job_without_gpu(d)) return {};
  const Root& root = d.survey.root();
  std::optional<std::pair<std::string, int>> closed;
  std::optional<std::pair<std::string, int>> closed_gpu;
  bool has_open_gpu = false;
  Strings vital{"/dev/nvidiactl", "/dev/nvidia-uvm"};
  if (d.machine.is_wsl_or_jetson()) vital = {"/dev/dxg", "/dev/nvmap"};
  Strings nodes = d.machine.is_wsl_or_jetson() ? Strings() : d.machine.device_nodes;
  add_new(nodes, vital);
  for (const std::string& node : nodes) {
    const auto status = root.status(node);
    const int error =
        root.access_error(node, status && S_ISREG(status->st_mode) ? R_OK : R_OK | W_OK);
    if (is_numbered(node, "/dev/nvidia")) {
      has_open_gpu = has_open_gpu || error == 0;
      if (error != 0) closed_gpu.emplace(node, error);
    } else if (error != 0 && error != ENOENT && holds(vital, node)) {
      closed.emplace(node, error);
    }
  }
  if (!closed && !has_open_gpu) closed = closed_gpu;
  if (!closed) return {};
  const auto& [node, error] = *closed;
  // EACCES is the node's own mode, and EPERM the cgroup of a container, a job or a service.
  const auto owner = root.status(node);
  const fix::Step recreate = fix::Advice{
      error == EACCES && owner
          ? strf("start the container with the node's group: --group-add {}", owner->st_gid)
          : "recreate the container; reloading systemd on the host can take a running one's GPUs "
            "away"};
  fix::Step on_the_host = fix::ShellCommand{
      strf("sudo usermod -aG \"$(stat -c %G {})\" \"$USER\" && echo now log in again",
           shell_quote(node))};
  if (error == EPERM) {
    on_the_host = fix::Advice{
        "ask the scheduler for a GPU, or allow the device in the service's unit (DeviceAllow=)"};
  }
  return device_finding(
      {Code::device_access_denied,
       strf("{} cannot be opened: {}", node, std::generic_category().message(error)),
       {strf("errno {}{}", error,
             error == EACCES  ? " (EACCES)"
             : error == EPERM ? " (EPERM)"
                              : "")},
       {d.machine.is_container ? recreate : on_the_host}});
}

Findings check_fabric(const Diagnosis& d) {
  const Strings& nodes = d.machine.device_nodes;
  // The nodes may not be made until the fabric manager first runs.
  const bool has_switch = !d.files.names("/proc/driver/nvidia-nvswitch/devices").empty() ||
                          std::ranges::any_of(nodes, [](auto& node) {
                            return is_numbered(node, "/dev/nvidia-nvswitch");
                          });
  const bool is_waiting = d.driver.probe.code == 802 || d.driver.probe.code == 919;
  const bool lacks_it =
      has_switch && !d.machine.is_container && !system_program(d, "nv-fabricmanager");
  if (!has_usual_nodes(d) || (!is_waiting && !lacks_it)) return {};
  const auto& version = d.machine.module_version ? d.machine.module_version : d.driver.version;
  fix::Step step = fix::Advice{"on the host, install and start nvidia-fabricmanager"};
  if (version && !d.machine.is_container) {
    // From branch 580 on, the package's name has no number.
    const std::string branch = version->part(0) < 580 ? strf("-{}", version->part(0)) : "";
    step = fix::ShellCommand{
        strf("sudo apt install {} && sudo systemctl enable --now nvidia-fabricmanager",
             shell_quote(strf("nvidia-fabricmanager{}={}-*", branch, version->str())))};
  }
  return device_finding(
      {Code::fabric_manager_missing,
       strf("GPUs behind an NVSwitch need the fabric manager of exactly the driver's version{}",
            version ? ", " + version->str() : ""),
       {is_waiting ? d.driver.probe.failure()
                   : "the driver has an NVSwitch, and there is no nv-fabricmanager"},
       {step}});
}

// CUDA reads the list up to its first entry that names no GPU, and of a number only the digits that
// it starts with. A number that comes twice spoils the whole list.
Findings check_visibility(const Diagnosis& d) {
  const auto variable = d.survey.environment.find("CUDA_VISIBLE_DEVICES");
  if (variable == d.survey.environment.end() || d.assumptions.no_driver) return {};
  // This shell's own value says nothing of a machine that is only described.
  const bool is_described = !d.assumptions.checks_installed_driver();
  if (is_described ? !d.subject.variables.contains(variable->first) &&
                         !holds(d.assumptions.stated_variables, variable->first)
                   : !is_in_doubt(d))
    return {};
  const std::string_view first = trim(split(variable->second, ',')[0]);
  const std::vector<Gpu> gpus = is_described ? std::vector<Gpu>() : d.machine.gpus;
  const auto number_in = [](std::string_view entry) {
    return parse_unsigned(entry.substr(0, entry.find_first_not_of("0123456789")));
  };
  const auto index = number_in(first);
  std::set<uint64_t> seen;
  bool has_repeat = false;
  for (const std::string_view entry : split(variable->second, ',')) {
    const auto number = number_in(trim(entry));
    if (!number || (!gpus.empty() && *number >= gpus.size())) break;
    has_repeat = has_repeat || !seen.insert(*number).second;
  }
  const auto may_be = [&](const Gpu& gpu) {
    return gpu.uuid.starts_with(first) || gpu.uuid.empty() || contains(gpu.uuid, "?");
  };
  const bool is_a_uuid =
      first.starts_with("GPU-") && (gpus.empty() || std::any_of(gpus.begin(), gpus.end(), may_be));
  if (index ? !seen.empty() && !has_repeat : first.starts_with("MIG-") || is_a_uuid) return {};
  return device_finding(
      {Code::devices_hidden,
       strf("CUDA_VISIBLE_DEVICES is {}, which leaves none of {}",
            variable->second.empty() ? "empty" : ticked(variable->second),
            gpus.empty() ? "the GPUs" : strf("this machine's {}", counted(gpus.size(), "GPU"))),
       {has_repeat ? "it names one GPU twice" : "GPUs are numbered from 0"},
       {fix::ShellCommand{"unset CUDA_VISIBLE_DEVICES"}}});
}

Findings check_probe(const Diagnosis& d) {
  const Probe& probe = d.driver.probe;
  if (!is_in_doubt(d) || probe.end == Probe::End::not_started) return {};
  const bool hangs = probe.end == Probe::End::timed_out;
  const bool is_mps = probe.code >= 805 && probe.code <= 809;
  return device_finding(
      {.code = hangs ? Code::driver_not_responding : Code::driver_init_failed,
       .message = strf("the driver does not work: {}", probe.failure()),
       .evidence =
           {d.describe(d.driver.path),
            is_mps ? "the MPS server's log is in /var/log/nvidia-mps"
                   : "the kernel's log usually says why; a reboot resets a GPU that has failed"},
       .fix = {is_mps ? fix::Step(fix::Advice{"restart nvidia-cuda-mps-control, or stop it"})
                      : fix::ShellCommand{"sudo dmesg | grep -E 'NVRM|Xid'"}},
       .about = hangs ? Topics() : Topics{{Topic::Kind::machine}}});
}

}  // namespace

Rules device_rules() {
  return {{check_uvm},    {check_uvm_number}, {check_job},
          {check_access}, {check_fabric},     {check_visibility}};
}

Rules probe_rules() { return {{check_probe}}; }

}  // namespace curig
