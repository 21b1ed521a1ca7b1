package dev.tenon.spring.internal.messaging;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;

/** Makes the sends of one type of Spring Cloud Stream binder follow the global transaction. */
interface BinderSupport {
    /** The bindings of one binder. */
    interface Bindings {
        /** Covers the handler that the binder has made to send the binding's messages. */
        void cover(String binding, @Nullable Object handler) throws UncoveredBindingException;
    }

    /** As in {@code spring.cloud.stream.binders.NAME.type}. */
    String type();

    /**
     * Adds the twins that deliver what the binder's bindings commit, in this run or an earlier one.
     *
     * @param context the binder's own
     * @param declared the bindings in the application's properties that may use this binder, with their destinations
     */
    Bindings attach(String binder, ApplicationContext context, Map<String, String> declared);
}
