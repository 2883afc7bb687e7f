"""Installed as a host's sitecustomize: the first reply to each change of etcd is lost, after etcd has made it."""

import http.client

_CHANGES = ("/member/add", "/member/promote", "/member/remove", "/kv/txn")
_putrequest, _getresponse = http.client.HTTPConnection.putrequest, http.client.HTTPConnection.getresponse
_dropped = set()


def putrequest(self, method, url, *arguments, **options):
    self.change = next((change for change in _CHANGES if url.endswith(change)), None)
    _putrequest(self, method, url, *arguments, **options)


def getresponse(self):
    reply = _getresponse(self)
    if self.change and self.change not in _dropped and reply.status == 200:
        _dropped.add(self.change)
        with open("/tmp/dropped", "a") as log:
            print(self.change, file=log)
        raise ConnectionResetError("Connection reset by peer")
    return reply


http.client.HTTPConnection.putrequest, http.client.HTTPConnection.getresponse = putrequest, getresponse
