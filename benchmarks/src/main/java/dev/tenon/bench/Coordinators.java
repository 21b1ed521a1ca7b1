package dev.tenon.bench;

import dev.tenon.bench.load.Setting;
import dev.tenon.testkit.ChildProcess;
import java.util.List;

/** Running coordinator processes, and how an application is pointed at them. */
record Coordinators(Setting setting, String address, List<ChildProcess> processes) {}
