package dev.tenon.spring.internal.messaging.stream;

import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;

/** Makes the sends of one type of Spring Cloud Stream binder follow the global transaction. */
public interface BinderSupport {
    /**
     * The bean by which a broker's package registers its binder.
     *
     * @param type as in {@code spring.cloud.stream.binders.NAME.type}
     * @param support empty if the broker is turned off, so that its sends are left alone
     */
    record ForType(String type, Optional<BinderSupport> support) {}

    /** The bindings of one binder. */
    interface Bindings {
        /** Covers the handler that the binder has made to send the binding's messages. */
        void cover(String binding, @Nullable Object handler) throws UncoveredBindingException;
    }

    /**
     * Adds the routers that deliver what the binder's bindings commit, in this run or an earlier one.
     *
     * @param context the binder's own
     * @param declared the bindings in the application's properties that may use this binder, with their destinations
     */
    Bindings attach(String binder, ApplicationContext context, Map<String, String> declared);
}
