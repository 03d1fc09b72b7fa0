// What job_submit.lua finds when it starts, written in Lua. script_host.cc answers its calls.
#pragma once

#include <absl/strings/string_view.h>

namespace hpcsched::filter {

inline constexpr absl::string_view kPrelude = R"lua(
local host = ...

-- The values are those of slurm.h.
local slurm = {
  SUCCESS = 0, ERROR = -1, FAILURE = -1, CLUSTER_NAME = host("cluster"),
  NO_VAL = 0xfffffffe, NO_VAL8 = 0xfe, NO_VAL16 = 0xfffe, NO_VAL64 = 2.0 ^ 64,
  INFINITE = 0xffffffff, INFINITE8 = 0xff, INFINITE16 = 0xffff, INFINITE64 = 2.0 ^ 64,
  MEM_PER_CPU = 2.0 ^ 63, NICE_OFFSET = 0x80000000, SHARED_FORCE = 0x8000,
  ALLOC_SID_ADMIN_HOLD = 1, ALLOC_SID_USER_HOLD = 2,
  JOB_SHARED_NONE = 0, JOB_SHARED_OK = 1, JOB_SHARED_USER = 2, JOB_SHARED_MCS = 3,
  JOB_SHARED_TOPO = 4,
  KILL_INV_DEP = 1, NO_KILL_INV_DEP = 2, GRES_ENFORCE_BIND = 16, SPREAD_JOB = 256,
  USE_MIN_NODES = 512, GRES_DISABLE_BIND = 0x80000,
  MAIL_JOB_BEGIN = 1, MAIL_JOB_END = 2, MAIL_JOB_FAIL = 4, MAIL_JOB_REQUEUE = 8,
  MAIL_JOB_TIME100 = 16, MAIL_JOB_TIME90 = 32, MAIL_JOB_TIME890 = 32, MAIL_JOB_TIME80 = 64,
  MAIL_JOB_TIME50 = 128, MAIL_JOB_STAGE_OUT = 256, MAIL_ARRAY_TASKS = 512,
  MAIL_INVALID_DEPEND = 1024,
}
_G.slurm = slurm

local function text_of(pattern, ...)
  if select("#", ...) > 0 then return format(pattern, ...) end
  local ok, text = pcall(strict_format, pattern)
  return ok and text or tostring(pattern)
end
function slurm.log(level, text) host("log", math.max(0, math.floor(level)), tostring(text)) end
function slurm.error(text) host("log", -1, tostring(text)) end
function slurm.user_msg(text) host("tell", tostring(text)) end
function slurm.log_error(...) slurm.error(text_of(...)) end
function slurm.log_user(...) slurm.user_msg(text_of(...)) end
for index, name in ipairs { "info", "verbose", "debug", "debug2", "debug3", "debug4" } do
  slurm["log_" .. name] = function(...) slurm.log(index - 1, text_of(...)) end
end
function slurm.time_str2mins(text) return host("minutes", text) end

-- Later Slurm writes "gres/gpu:2" for "gres:gpu:2", and "cpu=4,gres/gpu=1" of a task.
local with_gres = { gres = true, tres_per_node = true, tres_per_job = true, tres_per_task = true,
                    tres_per_socket = true, cpus_per_tres = true, mem_per_tres = true }
local function as_expected(job, field, value)
  if not with_gres[field] or not expects.slash or expects.colon then return value end
  value = value and value:gsub("%f[^,\0]gres:", "gres/")
  if field ~= "tres_per_task" then return value end
  value = value and value:gsub(":(%d+)%f[,\0]", "=%1")
  local cpus = job.cpus_per_task
  if cpus == nil or cpus == slurm.NO_VAL16 then return value end
  return "cpu=" .. cpus .. (value and "," .. value or "")
end

local function record(kind, key)
  return setmetatable({}, {
    __index = function(self, field) return as_expected(self, field, host(kind, key, field)) end,
    __newindex = kind == "changed_job" and function(self, field, value)
      slurm.log_error("setting job_rec.%s changes no job: set it in job_desc", tostring(field))
      rawset(self, field, value)
    end or nil,
  })
end

local function records(kinds, kind)
  local all = {}
  for _, key in ipairs(host(kinds)) do all[key] = record(kind, key) end
  return all
end

-- These two are fetched when a call first reads them.
local listed = { jobs = "job", reservations = "reservation" }
setmetatable(slurm, { __index = function(_, name)
  if listed[name] then
    slurm[name] = records(name, listed[name])
    return slurm[name]
  end
  if type(name) == "string" and name:find("^ESLURM_") then return host("error_number", name) end
end })

local function environment()
  local variables = {}
  for _, entry in ipairs(host("variables")) do
    local name, value = entry:match("^([^=]*)=(.*)$")
    if name then variables[name] = value end
  end
  return setmetatable({}, {
    __index = variables,
    __pairs = function() return next, variables end,
    __newindex = function(_, name, value)
      variables[name] = host("set_variable", name, value)
    end,
  })
end

local function description()
  local variables
  return setmetatable({}, {
    __index = function(self, field)
      if field ~= "environment" then return as_expected(self, field, host("get", field)) end
      variables = variables or environment()
      return variables
    end,
    __newindex = function(_, field, value)
      local mistake = host("set", field, value)
      if mistake then error(mistake, 2) end
    end,
  })
end

local function script()
  local chunk, mistake = compile(host("source"), host("path"), "t")
  if not chunk then error(mistake, 0) end
  return chunk
end

local function start()
  local result = script()()
  if type(result) == "number" and result ~= 0 then error("it returns " .. result, 0) end
  for _, name in ipairs { "slurm_job_submit", "slurm_job_modify" } do
    if type(_G[name]) ~= "function" then error("it has no function " .. name, 0) end
  end
end

return function(task)
  if task == "compile" then return script() ~= nil end
  if task == "start" then return start() end
  slurm.jobs, slurm.reservations = nil, nil
  local partitions, user = records("partitions", "partition"), host("user")
  local result
  if task == "submit" then
    result = slurm_job_submit(description(), partitions, user)
  else
    result = slurm_job_modify(description(), record("changed_job", ""), partitions, user)
  end
  return math.tointeger(tonumber(result)) or result
end
)lua";

}  // namespace hpcsched::filter
