# For promtool. Each alert is silent at first, and then fires for the one series that is in trouble.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="motley",instance="m:1"}', values: 0x60}
      - {series: 'up{job="motley",instance="m:2"}', values: 1x60}
    alert_rule_test:
      - {alertname: MotleyManagerDown, eval_time: 0m}
      - alertname: MotleyManagerDown
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: motley, instance: 'm:1', severity: critical}
            exp_annotations:
              summary: The manager at m:1 cannot be scraped.
              description: Start it. If it runs, the token may have expired; make another with motley metrics scrape-config.
  - interval: 1m
    input_series:
      - {series: 'motley_jobs_active{instance="m:1"}', values: 0x60}
      - {series: 'motley_catalog_copy_age_seconds{instance="m:1",node="a"}', values: 900x60}
      - {series: 'motley_jobs_active{instance="m:2"}', values: 0x60}
      - {series: 'motley_catalog_copy_age_seconds{instance="m:2",node="a"}', values: 0x60}
    alert_rule_test:
      - {alertname: MotleyCatalogNotCopied, eval_time: 0m}
      - alertname: MotleyCatalogNotCopied
        eval_time: 45m
        exp_alerts:
          - exp_labels: {instance: 'm:1', severity: warning}
            exp_annotations:
              summary: No node has a current copy of the catalog.
              description: motley doctor says why. Meanwhile, run motley backup.
  - interval: 1m
    input_series:
      - {series: 'motley_node_state{node="a",state="down"}', values: 1x60}
      - {series: 'motley_node_state{node="b",state="paused"}', values: 1x60}
    alert_rule_test:
      - {alertname: MotleyNodeDown, eval_time: 0m}
      - alertname: MotleyNodeDown
        eval_time: 45m
        exp_alerts:
          - exp_labels: {node: a, state: down, severity: warning}
            exp_annotations:
              summary: Node a is down.
              description: Start its agent or open its data port. If it is gone for good, use motley node remove.
  - interval: 1m
    input_series:
      - {series: 'motley_storage_stripes{state="unreadable"}', values: 3x60}
      - {series: 'motley_storage_stripes{state="healthy"}', values: 9x60}
    alert_rule_test:
      - {alertname: MotleyDataUnreadable, eval_time: 0m}
      - alertname: MotleyDataUnreadable
        eval_time: 45m
        exp_alerts:
          - exp_labels: {state: unreadable, severity: critical}
            exp_annotations:
              summary: Some stored data cannot be read.
              description: Bring back the nodes or disks that are down. motley fs fsck names the files.
  - interval: 1m
    input_series:
      - {series: 'motley_storage_stripes{state="degraded"}', values: 3x60}
      - {series: 'motley_storage_stripes{state="healthy"}', values: 9x60}
    alert_rule_test:
      - {alertname: MotleyDataDegraded, eval_time: 0m}
      - alertname: MotleyDataDegraded
        eval_time: 45m
        exp_alerts:
          - exp_labels: {state: degraded, severity: warning}
            exp_annotations:
              summary: Some stripes have lacked pieces for half an hour.
              description: Repair needs a node with room that holds no piece of the stripe. Start or add one.
  - interval: 1m
    input_series:
      - {series: 'motley_storage_survivable_failures{instance="m:1"}', values: 0x60}
      - {series: 'motley_storage_survivable_failures{instance="m:2"}', values: 1x60}
    alert_rule_test:
      - {alertname: MotleyDataUnprotected, eval_time: 0m}
      - alertname: MotleyDataUnprotected
        eval_time: 45m
        exp_alerts:
          - exp_labels: {instance: 'm:1', severity: warning}
            exp_annotations:
              summary: One more failure would lose data.
              description: motley doctor names the files, and says whether they need a node or a wider policy.
  - interval: 1m
    input_series:
      - {series: 'motley_node_failed_disks{node="a"}', values: 1x60}
      - {series: 'motley_node_failed_disks{node="b"}', values: 0x60}
    alert_rule_test:
      - {alertname: MotleyDiskFailed, eval_time: 0m}
      - alertname: MotleyDiskFailed
        eval_time: 45m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: A disk of node a has failed.
              description: motley node show names it. Mount it again, or restart the agent with only the other disks.
  - interval: 1m
    input_series:
      - {series: 'motley_node_storage_free_bytes{node="a"}', values: 5x60}
      - {series: 'motley_node_storage_used_bytes{node="a"}', values: 95x60}
      - {series: 'motley_node_storage_free_bytes{node="b"}', values: 15x60}
      - {series: 'motley_node_storage_used_bytes{node="b"}', values: 85x60}
    alert_rule_test:
      - {alertname: MotleyStorageLow, eval_time: 0m}
      - alertname: MotleyStorageLow
        eval_time: 45m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: Node a has a tenth of its storage left, or less.
              description: Remove files, add a disk or a node, or raise its --storage.
  - interval: 1m
    input_series:
      - {series: 'motley_node_clock_skew_seconds{node="a"}', values: -45+0x60}
      - {series: 'motley_node_clock_skew_seconds{node="b"}', values: 2x60}
    alert_rule_test:
      - {alertname: MotleyClockSkew, eval_time: 0m}
      - alertname: MotleyClockSkew
        eval_time: 45m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: The clock of node a differs from the manager's.
              description: Run NTP on both machines.
  - interval: 1m
    input_series:
      - {series: 'motley_pool_waiting_tasks{pool="p"}', values: 4x60}
      - {series: 'motley_pool_running_tasks{pool="p"}', values: 0x60}
      - {series: 'motley_pool_waiting_tasks{pool="q"}', values: 4x60}
      - {series: 'motley_pool_running_tasks{pool="q"}', values: 1x60}
    alert_rule_test:
      - {alertname: MotleyTasksStarved, eval_time: 0m}
      - alertname: MotleyTasksStarved
        eval_time: 45m
        exp_alerts:
          - exp_labels: {pool: p, severity: warning}
            exp_annotations:
              summary: Pool p has tasks to run, and runs none.
              description: motley top says why its jobs wait.
  - interval: 1m
    input_series:
      - {series: 'motley_jobs_ended_total{instance="m:1",state="failed"}', values: 0+2x60}
      - {series: 'motley_jobs_ended_total{instance="m:1",state="succeeded"}', values: 0+1x60}
      - {series: 'motley_jobs_ended_total{instance="m:2",state="failed"}', values: 0+1x60}
      - {series: 'motley_jobs_ended_total{instance="m:2",state="succeeded"}', values: 0+2x60}
    alert_rule_test:
      - {alertname: MotleyJobsFailing, eval_time: 0m}
      - alertname: MotleyJobsFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {instance: 'm:1', severity: warning}
            exp_annotations:
              summary: More jobs fail than succeed.
              description: motley job ls lists them, and motley job show gives each cause.
