"""Plays the collection's own task files, so that the model cannot drift from them.

It knows only as much of Ansible as they use: the linear strategy, with one fork. It also fails a template
whose result ansible-core 2.16 to 2.18 would change.
"""

import functools
from collections import ChainMap
from types import GeneratorType, SimpleNamespace

import jinja2
import jinja2.meta
import yaml
from ansible_collections.cleanjoin.k8s.plugins.filter import _connection, _undo

from tests.support.programs import CHECKOUT


class _Text(str):
    """What the older releases leave as text: a word of the task files' own, or the result of `| string`."""


_OMIT = object()
_KEPT = (_Text, bool, dict, list, GeneratorType)
_CONVERTED_BY_THE_MODULE = ("wait_timeout",)
_JINJA = jinja2.Environment(undefined=jinja2.ChainableUndefined)
_JINJA.filters.update(
    string=_Text,
    dict2items=lambda mapping: [{"key": key, "value": value} for key, value in mapping.items()],
    items2dict=lambda items: {item["key"]: item["value"] for item in items},
    combine=lambda first, second: {**first, **second},
    **{
        f"cleanjoin.k8s.{name}": function
        for module in (_connection, _undo)
        for name, function in module.FilterModule().filters().items()
    },
)


class Play:
    """A host is the dictionary of its variables. Whatever takes hosts returns those that have not failed."""

    def __init__(self, names, variables, execute, now):
        """`execute` takes a module's name, its arguments, the host's name and the variables, and returns its result."""
        hostvars = dict(variables["hostvars"])
        common = {**variables, "hostvars": hostvars, "omit": _OMIT, "now": lambda: SimpleNamespace(timestamp=now)}
        common["__cleanjoin_called_as"] = _Text(common["__cleanjoin_called_as"])
        hostvars.update({name: {**common, "inventory_hostname": name} for name in names})
        self._hosts, self._execute = [hostvars[name] for name in names], execute

    def run(self, role):
        self._role(role, "main", {}, self._hosts)

    def _role(self, name, file, scope, hosts):
        role = CHECKOUT / "roles" / name.removeprefix("cleanjoin.k8s.")
        return self._tasks(_load(role / f"tasks/{file}.yml"), {**scope, **_variables_of(role), ".role": role}, hosts)

    def _tasks(self, tasks, scope, hosts):
        for task in tasks:
            hosts = hosts and self._task(task, {**scope, **task.get("vars", {})}, hosts)
        return hosts

    def _task(self, task, scope, hosts):
        conditions = task.get("when", [])
        scope[".when"] = [*scope.get(".when", []), *([conditions] if isinstance(conditions, str) else conditions)]
        scope.update({f".{key}": task[key] for key in ("ignore_errors", "module_defaults") if key in task})
        if "block" in task:
            return self._block(task, scope, hosts)
        [action] = (key for key in task if "." in key)
        if ".import_" in action:
            return self._enter(action, task[action], scope, hosts)
        if ".include_" in action:
            return self._include(task, action, scope, hosts)

        # As in Ansible, no host sees what another has registered in the same task.
        if task.get("run_once"):
            results = [self._result(task, action, scope, hosts[0])] * len(hosts)
        else:
            results = [self._result(task, action, scope, host) for host in hosts]
        return [host for host, result in zip(hosts, results, strict=True) if _conclude(task, scope, host, result)]

    def _block(self, task, scope, hosts):
        passed = self._tasks(task["block"], scope, hosts)
        if "rescue" in task:
            passed = passed + self._tasks(task["rescue"], scope, _without(hosts, passed))
        self._tasks(task.get("always", []), scope, hosts)
        return _without(hosts, _without(hosts, passed))

    def _include(self, task, action, scope, hosts):
        """Hosts that include the same go through it together."""
        groups = {}
        for host in hosts:
            for number, inner in enumerate(_items(task, scope, host)):
                if _holds(inner, host):
                    target = task[action]
                    groups.setdefault((number, str(target)), (target, inner, []))[2].append(host)
        for target, inner, group in (groups[key] for key in sorted(groups)):
            group = _without(group, _without(group, hosts))
            hosts = _without(hosts, _without(group, self._enter(action, target, {**inner, ".when": []}, group)))
        return hosts

    def _enter(self, action, target, scope, hosts):
        if action.endswith("_role"):
            return self._role(target["name"], target["tasks_from"], scope, hosts)
        if isinstance(target, str):
            return self._tasks(_load(scope[".role"] / "tasks" / target), scope, hosts)
        return self._tasks([{"name": "The user's task", f"user.{scope['__cleanjoin_which']}": {}}], scope, hosts)

    def _result(self, task, action, scope, host):
        if "loop" not in task:
            return self._act(task, action, scope, host)
        results, index = [], task.get("loop_control", {}).get("index_var")
        for number, inner in enumerate(_items(task, scope, host)):
            last = {task["register"]: {".literal": results[-1]}} if results and "register" in task else {}
            result = self._act(task, action, {**inner, **last, index: number}, host)
            results.append({**result, "item": inner["item"][".literal"]})
        return {"changed": False, "results": results, "failed": any(result.get("failed") for result in results)}

    def _act(self, task, action, scope, host):
        if not _holds(scope, host):
            return {"changed": False, "skipped": True}
        arguments = _value(task[action] or {}, scope, host)
        if action == "ansible.builtin.set_fact":
            return {"ansible_facts": arguments}
        if action == "ansible.builtin.fail":
            return {"failed": True, **arguments}
        if action.endswith("_step"):
            arguments = {**_value(*scope[".module_defaults"].values(), scope, host), **arguments}
        target = str(_value(task.get("delegate_to", "{{ inventory_hostname | string }}"), scope, host))
        result = self._execute(action.rpartition(".")[2], arguments, target, host)
        return {**result, "failed": False} if task.get("failed_when") is False else result


def _conclude(task, scope, host, result):
    host.update(result.get("ansible_facts", {}))
    if "register" in task:
        host[task["register"]] = result
    has_failed = result.get("failed") and not scope.get(".ignore_errors")
    if has_failed:
        host.update(ansible_failed_task=task, ansible_failed_result=result)
    return not has_failed


def _without(hosts, others):
    return [host for host in hosts if not any(host is other for other in others)]


def _items(task, scope, host):
    """A scope for each."""
    if "loop" not in task:
        return [scope]
    name = task.get("loop_control", {}).get("loop_var", "item")
    is_due = all(_evaluate(condition, scope, host) for condition in scope[".when"] if "__cleanjoin_due" in condition)
    return [{**scope, name: {".literal": item}} for item in (_value(task["loop"], scope, host) if is_due else [])]


def _holds(scope, host):
    return all(_evaluate(condition, scope, host) for condition in scope[".when"])


def _value(value, scope, host, key=""):
    if isinstance(value, dict):
        if ".literal" in value:
            return value[".literal"]
        return {name: _bare(it) for name in value if (it := _value(value[name], scope, host, name)) is not _OMIT}
    if isinstance(value, list):
        return [_bare(_value(item, scope, host)) for item in value]
    if isinstance(value, str) and value.startswith("{{"):
        result = _evaluate(value.strip()[2:-2], scope, host)
        is_kept = isinstance(result, _KEPT) or result is _OMIT or key in _CONVERTED_BY_THE_MODULE
        assert is_kept, f"{value} gives {result!r}. End text with `| string`, and put a number or none into a mapping."
        return result
    return _Text(value) if isinstance(value, str) else value


def _bare(value):
    return str(value) if isinstance(value, _Text) else value


def _evaluate(source, scope, host):
    expression, names = _compile(source)
    known = ChainMap(scope, host)
    result = expression(
        {it: _value(scope[it], scope, host) if it in scope else host[it] for it in names if it in known}
    )
    assert not isinstance(result, jinja2.Undefined), source
    return result


@functools.cache
def _variables_of(role):
    return _load(role / "vars/main.yml") if (role / "vars").exists() else {}


@functools.cache
def _load(path):
    return yaml.safe_load(path.read_text())


@functools.cache
def _compile(source):
    names = jinja2.meta.find_undeclared_variables(_JINJA.parse(f"{{{{ {source} }}}}"))
    return _JINJA.compile_expression(source, undefined_to_none=False), names
