package dev.tenon.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.server.internal.admin.AdminJson;
import java.io.ByteArrayInputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Runs tenon.jar's commands in this JVM, which is much quicker than starting one for each. */
public record Terminal(Map<String, String> environment, String typed) {
    /** What a command printed, and its exit code. */
    public record Result(int code, String out, String err) {
        /** The output of a command that must have succeeded. */
        public String text() {
            assertThat(code).as("the exit code, after: %s%s", out, err).isZero();
            return out;
        }

        /** The message of a command that must have ended with this code. */
        public String failure(int expected) {
            assertThat(code).as("the exit code, after: %s%s", out, err).isEqualTo(expected);
            return err;
        }

        public <T> T json(Class<T> view) {
            return AdminJson.GSON.fromJson(text(), view);
        }
    }

    public Terminal with(String variable, String value) {
        Map<String, String> changed = new HashMap<>(environment);
        changed.put(variable, value);
        return new Terminal(changed, typed);
    }

    public Terminal typing(String line) {
        return new Terminal(environment, line + "\n");
    }

    /** Runs the words of the command, followed by each argument as one word. */
    public Result run(String command, Object... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int code = Main.run(
                Stream.concat(
                                Stream.of(command.split(" ", -1)),
                                Stream.of(arguments).map(Object::toString))
                        .toList(),
                environment,
                new ByteArrayInputStream(typed.getBytes(StandardCharsets.UTF_8)),
                new PrintWriter(out),
                new PrintWriter(err));
        return new Result(code, out.toString(), err.toString());
    }
}
