"""Plays the collection's own task files for one host, so that the model cannot drift from them.

It knows only as much of Ansible as they use.
"""

import functools
from collections import ChainMap
from types import SimpleNamespace

import jinja2
import jinja2.meta
import yaml
from ansible_collections.cleanjoin.k8s.plugins.filter import _connection, _undo

from tests.support.programs import CHECKOUT

_OMIT = object()
_JINJA = jinja2.Environment(undefined=jinja2.ChainableUndefined)
_JINJA.filters.update(
    dict2items=lambda mapping: [{"key": key, "value": value} for key, value in mapping.items()],
    items2dict=lambda items: {item["key"]: item["value"] for item in items},
    combine=lambda first, second: {**first, **second},
    **{
        f"cleanjoin.k8s.{name}": function
        for module in (_connection, _undo)
        for name, function in module.FilterModule().filters().items()
    },
)


class TaskFailed(Exception):
    pass


class Play:
    def __init__(self, variables, execute, now):
        """`execute` takes a module's name, its arguments, the host and the variables, and returns its result."""
        self.facts = {**variables, "omit": _OMIT, "now": lambda: SimpleNamespace(timestamp=now)}
        self.facts["hostvars"] = {**variables["hostvars"], variables["inventory_hostname"]: self.facts}
        self._execute = execute

    def role(self, name, file="main", scope=None):
        role = CHECKOUT / "roles" / name.removeprefix("cleanjoin.k8s.")
        own = _load(role / "vars/main.yml") if (role / "vars").exists() else {}
        self._tasks(_load(role / f"tasks/{file}.yml"), {**(scope or {}), **own, ".role": role})

    def _tasks(self, tasks, scope):
        for task in tasks:
            self._task(task, {**scope, **task.get("vars", {})})

    def _task(self, task, scope):
        conditions = task.get("when", [])
        scope[".when"] = [*scope.get(".when", []), *([conditions] if isinstance(conditions, str) else conditions)]
        scope.update({f".{key}": task[key] for key in ("ignore_errors", "module_defaults") if key in task})
        if "block" in task:
            try:
                return self._block(task, scope)
            finally:
                self._tasks(task.get("always", []), scope)
        [action] = (key for key in task if "." in key)
        if ".import_" in action:
            return self._include(action, task[action], scope)
        if "loop" not in task:
            return self._conclude(task, scope, self._act(task, action, scope))

        results, control = [], task.get("loop_control", {})
        for item in list(self._value(task["loop"], scope)) if self._holds(scope, loops=True) else []:
            result = self._act(task, action, {**scope, control.get("loop_var", "item"): {".literal": item}})
            results.append({**result, "item": item})
            if "break_when" in control:
                self.facts[task["register"]] = result
                if self._evaluate(control["break_when"], scope):
                    break
        failed = any(result.get("failed") for result in results)
        return self._conclude(task, scope, {"changed": False, "results": results, "failed": failed})

    def _block(self, task, scope):
        try:
            self._tasks(task["block"], scope)
        except TaskFailed:
            if "rescue" not in task:
                raise
            self._tasks(task["rescue"], scope)

    def _include(self, action, target, scope):
        if action.endswith("_role"):
            self.role(target["name"], target["tasks_from"], scope)
        elif isinstance(target, str):
            self._tasks(_load(scope[".role"] / "tasks" / self._value(target, scope)), scope)
        else:
            self._task({"name": "The user's check", "user.verify": {}}, scope)

    def _act(self, task, action, scope):
        if not self._holds(scope):
            return {"changed": False, "skipped": True}
        if ".include_" in action:
            self._include(action, task[action], {**scope, ".when": []})
            return {}
        arguments = self._value(task[action] or {}, scope)
        if action == "ansible.builtin.set_fact":
            self.facts.update(arguments)
            return {}
        if action == "ansible.builtin.fail":
            return {"failed": True, **arguments}
        if action.endswith("_step"):
            arguments.update(self._value(*scope[".module_defaults"].values(), scope))
        host = self._value(task.get("delegate_to", "{{ inventory_hostname }}"), scope)
        result = self._execute(action.rpartition(".")[2], arguments, host, self.facts)
        return {**result, "failed": False} if task.get("failed_when") is False else result

    def _conclude(self, task, scope, result):
        if "register" in task:
            self.facts[task["register"]] = result
        if result.get("failed") and not scope.get(".ignore_errors"):
            self.facts.update(ansible_failed_task=task, ansible_failed_result=result)
            raise TaskFailed

    def _holds(self, scope, loops=False):
        conditions = (it for it in scope[".when"] if not loops or "__cleanjoin_due" in it)
        return all(self._evaluate(condition, scope) for condition in conditions)

    def _value(self, value, scope):
        if isinstance(value, dict):
            if ".literal" in value:
                return value[".literal"]
            return {key: it for key in value if (it := self._value(value[key], scope)) is not _OMIT}
        if isinstance(value, list):
            return [self._value(item, scope) for item in value]
        if isinstance(value, str) and value.startswith("{{"):
            return self._evaluate(value.strip()[2:-2], scope)
        return value

    def _evaluate(self, source, scope):
        expression, names = _compile(source)
        known = ChainMap(scope, self.facts)
        result = expression(
            {it: self._value(scope[it], scope) if it in scope else known[it] for it in names if it in known}
        )
        assert not isinstance(result, jinja2.Undefined), source
        return result


@functools.cache
def _load(path):
    return yaml.safe_load(path.read_text())


@functools.cache
def _compile(source):
    names = jinja2.meta.find_undeclared_variables(_JINJA.parse(f"{{{{ {source} }}}}"))
    return _JINJA.compile_expression(source, undefined_to_none=False), names
