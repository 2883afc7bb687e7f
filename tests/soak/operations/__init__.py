from tests.soak.operations.changes import Label, Maintain, Reconfigure, Renew, Upgrade
from tests.soak.operations.disasters import Backup, Restore, RestoreQuorum
from tests.soak.operations.hosts import Cleanup, Join, Reconcile, Remove, Replace, Teardown

# With their weights. A life begins with Build, as does what follows a teardown.
KINDS = {Join: 12, Remove: 3, Replace: 3, Cleanup: 4, Reconcile: 2, RestoreQuorum: 1.5, Backup: 3, Restore: 6}
KINDS |= {Renew: 3, Maintain: 5, Reconfigure: 5, Upgrade: 2, Label: 0.5, Teardown: 1}
