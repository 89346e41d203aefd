// Whether the GPUs can be reached, once the driver is in place.
#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"

namespace curig {
namespace {

bool is_numbered(std::string_view node, std::string_view start) {
  return eat_prefix(node, start) && parse_unsigned(node);
}

std::optional<struct stat> system_program(Exam& exam, const std::string& name) {
  return exam.survey.root().status(exam.survey.find_on_path(name).value_or("/usr/bin/" + name));
}

void check_uvm(Exam& exam) {
  if (!exam.machine.has_module || holds(exam.machine.device_nodes, "/dev/nvidia-uvm")) return;
  const auto helper = system_program(exam, "nvidia-modprobe");
  const bool heals = helper && (helper->st_mode & S_ISUID) != 0;
  exam.add(
      "",
      {Code::uvm_missing,
       "/dev/nvidia-uvm does not exist, and CUDA needs it although nvidia-smi does not",
       {heals ? "nvidia-modprobe is setuid, so the first CUDA program will make it"
              : "there is no setuid nvidia-modprobe to load the nvidia_uvm module and make it"},
       exam.machine.is_container ? advice("on the host run sudo nvidia-modprobe -u -c 0, then "
                                          "start the container again with --device /dev/nvidia-uvm")
                                 : "sudo modprobe nvidia-uvm && sudo mknod -m 666 /dev/nvidia-uvm "
                                   "c \"$(awk '$2 == \"nvidia-uvm\" {print $1}' /proc/devices)\" 0",
       heals ? Severity::note : Severity::error});
}

// A scheduler may close the GPUs of other jobs, so one that opens is enough.
void check_access(Exam& exam) {
  const Root& root = exam.survey.root();
  std::optional<std::pair<std::string, int>> closed;
  std::optional<std::pair<std::string, int>> closed_gpu;
  bool has_open_gpu = false;
  for (const std::string& node : exam.machine.device_nodes) {
    const auto status = root.status(node);
    const int error =
        root.access_error(node, status && S_ISREG(status->st_mode) ? R_OK : R_OK | W_OK);
    if (is_numbered(node, "/dev/nvidia")) {
      has_open_gpu = has_open_gpu || error == 0;
      if (error != 0) closed_gpu.emplace(node, error);
    } else if (error != 0 && (node == "/dev/nvidiactl" || node == "/dev/nvidia-uvm")) {
      closed.emplace(node, error);
    }
  }
  if (!closed && !has_open_gpu) closed = closed_gpu;
  if (!closed) return;
  const auto& [node, error] = *closed;
  exam.add("",
           {Code::device_access_denied,
            strf("{} cannot be opened: {}", node, std::generic_category().message(error)),
            {strf("errno {}{}", error,
                  error == EACCES  ? " (EACCES)"
                  : error == EPERM ? " (EPERM)"
                                   : "")},
            exam.machine.is_container
                ? advice("recreate the container; reloading systemd on the host can take a running "
                         "one's GPUs away")
                : strf("sudo usermod -aG \"$(stat -c %G {})\" \"$USER\" && echo now log in again",
                       shell_quote(node))});
}

void check_fabric(Exam& exam) {
  const Strings& nodes = exam.machine.device_nodes;
  const bool has_switch = std::any_of(nodes.begin(), nodes.end(), [](auto& node) {
    return is_numbered(node, "/dev/nvidia-nvswitch");
  });
  const bool is_waiting = exam.driver.probe.code == 802;
  if (!is_waiting &&
      (!has_switch || exam.machine.is_container || system_program(exam, "nv-fabricmanager")))
    return;
  const auto& version =
      exam.machine.module_version ? exam.machine.module_version : exam.driver.version;
  exam.add(
      "", {Code::fabric_manager_missing,
           strf("GPUs behind an NVSwitch need the fabric manager of exactly the driver's version{}",
                version ? ", " + version->str() : ""),
           {is_waiting ? exam.driver.probe.failure()
                       : "there are /dev/nvidia-nvswitch* nodes, and no nv-fabricmanager"},
           version && !exam.machine.is_container
               ? strf("sudo apt install {} && sudo systemctl enable --now nvidia-fabricmanager",
                      shell_quote(
                          strf("nvidia-fabricmanager-{}={}-*", version->part(0), version->str())))
               : advice("on the host, install and start nvidia-fabricmanager")});
}

// CUDA reads the list up to its first entry that names no GPU.
void check_visibility(Exam& exam) {
  const auto variable = exam.survey.environment.find("CUDA_VISIBLE_DEVICES");
  if (variable == exam.survey.environment.end()) return;
  const std::string_view first = trim(split(variable->second, ',')[0]);
  const std::vector<Gpu>& gpus = exam.machine.gpus;
  const auto index = parse_unsigned(first);
  const auto may_be = [&](const Gpu& gpu) {
    return gpu.uuid.starts_with(first) || gpu.uuid.empty() || contains(gpu.uuid, "?");
  };
  if (index ? gpus.empty() || *index < gpus.size()
            : first.starts_with("MIG-") ||
                  (first.starts_with("GPU-") &&
                   (gpus.empty() || std::any_of(gpus.begin(), gpus.end(), may_be)))) {
    return;
  }
  exam.add(
      "", {Code::devices_hidden,
           strf("CUDA_VISIBLE_DEVICES is {}, which leaves none of {}",
                variable->second.empty() ? "empty" : ticked(variable->second),
                gpus.empty() ? "the GPUs" : strf("this machine's {}", counted(gpus.size(), "GPU"))),
           {"GPUs are numbered from 0"},
           "unset CUDA_VISIBLE_DEVICES"});
}

void check_probe(Exam& exam) {
  const Probe& probe = exam.driver.probe;
  const auto explains = [](const Finding& finding) {
    return finding.severity == Severity::error && finding.code >= Code::container_no_gpu;
  };
  if (probe.end == Probe::End::not_started ||
      std::any_of(exam.findings.begin(), exam.findings.end(), explains))
    return;
  const bool hangs = probe.end == Probe::End::timed_out;
  exam.add("", {hangs ? Code::driver_not_responding : Code::driver_init_failed,
                strf("the driver does not work: {}", probe.failure()),
                {exam.describe(exam.driver.path),
                 "the kernel's log usually says why; a reboot resets a GPU that has failed"},
                "sudo dmesg | grep -E 'NVRM|Xid'"});
}

}  // namespace

void check_devices(Exam& exam) {
  if (exam.driver.probe.works()) return;
  const bool hangs = exam.driver.probe.end == Probe::End::timed_out;
  if (hangs) {  // whatever else the files say, that was seen
    std::erase_if(exam.findings, [](const Finding& finding) {
      return finding.code == Code::no_gpu || finding.code == Code::container_no_gpu;
    });
  }
  if (!exam.is_explained("devices")) {
    if (!exam.machine.is_wsl_or_jetson()) {
      check_uvm(exam);
      check_access(exam);
      check_fabric(exam);
    }
    check_visibility(exam);
  }
  if (hangs || !exam.is_explained("devices")) check_probe(exam);
}

}  // namespace curig
