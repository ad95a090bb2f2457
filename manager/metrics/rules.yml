groups:
  - name: motley
    rules:
      - alert: MotleyManagerDown
        expr: up{job="motley"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The manager at {{ $labels.instance }} cannot be scraped.
          description: Start it. If it runs, the token may have expired; make another with motley metrics scrape-config.
      - alert: MotleyCatalogNotCopied
        expr: motley_jobs_active unless on (instance) motley_catalog_copy_age_seconds < 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No node has a current copy of the catalog.
          description: motley doctor says why. Meanwhile, run motley backup.
      - alert: MotleyNodeDown
        expr: motley_node_state{state=~"down|unreachable"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is {{ $labels.state }}.
          description: Start its agent or open its data port. If it is gone for good, use motley node remove.
      - alert: MotleyDataUnreadable
        expr: motley_storage_stripes{state="unreadable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Some stored data cannot be read.
          description: Bring back the nodes or disks that are down. motley fs fsck names the files.
      - alert: MotleyDataDegraded
        expr: motley_storage_stripes{state="degraded"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some stripes have lacked pieces for half an hour.
          description: Repair needs a node with room that holds no piece of the stripe. Start or add one.
      - alert: MotleyDataUnprotected
        expr: motley_storage_survivable_failures == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One more failure would lose data.
          description: motley doctor names the files, and says whether they need a node or a wider policy.
      - alert: MotleyDiskFailed
        expr: motley_node_failed_disks > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A disk of node {{ $labels.node }} has failed.
          description: motley node show names it. Mount it again, or restart the agent with only the other disks.
      - alert: MotleyStorageLow
        expr: motley_node_storage_free_bytes <= 0.1 * (motley_node_storage_free_bytes + motley_node_storage_used_bytes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has a tenth of its storage left, or less.
          description: Remove files, add a disk or a node, or raise its --storage.
      - alert: MotleyClockSkew
        expr: abs(motley_node_clock_skew_seconds) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The clock of node {{ $labels.node }} differs from the manager's.
          description: Run NTP on both machines.
      - alert: MotleyTasksStarved
        expr: motley_pool_waiting_tasks > 0 and motley_pool_running_tasks == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has tasks to run, and runs none.
          description: motley top says why its jobs wait.
      - alert: MotleyJobsFailing
        expr: >-
          sum without (state) (increase(motley_jobs_ended_total{state="failed"}[30m]))
          > 3 + sum without (state) (increase(motley_jobs_ended_total{state="succeeded"}[30m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More jobs fail than succeed.
          description: motley job ls lists them, and motley job show gives each cause.
