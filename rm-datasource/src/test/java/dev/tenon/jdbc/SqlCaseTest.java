package dev.tenon.jdbc;

import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#selected")
class SqlCaseTest extends DatabaseSuite {
    @TestFactory
    Stream<DynamicTest> cases() throws IOException {
        return SqlCases.asTests(
                target, SqlCases.ofUndo(target), sqlCase -> CaseCheck.inBothModes(sandbox, cluster, sqlCase));
    }
}
