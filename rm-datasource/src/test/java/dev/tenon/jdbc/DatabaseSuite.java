package dev.tenon.jdbc;

import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;

/** The base of suites that run once for each target, against its real server and a real coordinator. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(Cluster.Shared.class)
abstract class DatabaseSuite {
    @Parameter
    Target target;

    Cluster cluster;
    Sandbox sandbox;

    @BeforeEach
    void openSandbox(Cluster shared) throws SQLException {
        cluster = shared;
        if (sandbox == null) {
            sandbox = new Sandbox(target);
        }
    }

    @AfterParameterizedClassInvocation
    void closeSandbox() throws SQLException {
        try (Sandbox used = sandbox) {
            sandbox = null;
        }
    }
}
