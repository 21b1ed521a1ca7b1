package dev.tenon.server.cli;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** A path under the admin API's root, with its query. */
record ApiPath(String text) {
    /** Adds a parameter, unless its value is null. */
    ApiPath with(String name, @Nullable Object value) {
        if (value == null) {
            return this;
        }
        if (value.toString().isEmpty()) {
            // The API would take it for no filter, and a script's unset variable would then match everything.
            throw ExitException.usage("The value given for " + name + " is empty.");
        }
        String parameter = name + "=" + URLEncoder.encode(value.toString(), StandardCharsets.UTF_8);
        return new ApiPath(text + (text.contains("?") ? "&" : "?") + parameter);
    }
}
