let () =
  Foreign.settle_heap ();
  Alcotest.run "papikit" [
    ("errors", Test_errors.cases);
    ("sets", Test_sets.cases);
    ("measuring", Test_measuring.cases);
    ("collector", Test_collector.cases);
    ("reports", Test_reports.cases);
    ("baselines", Test_baselines.cases);
  ]
