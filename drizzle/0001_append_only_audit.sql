CREATE TRIGGER `events_audit_no_update` BEFORE UPDATE ON `events` WHEN OLD.tier = 'audit' OR NEW.tier = 'audit'
BEGIN SELECT RAISE(ABORT, 'audit events are append-only'); END;
--> statement-breakpoint
CREATE TRIGGER `events_audit_no_delete` BEFORE DELETE ON `events` WHEN OLD.tier = 'audit'
BEGIN SELECT RAISE(ABORT, 'audit events are append-only'); END;
--> statement-breakpoint
CREATE TRIGGER `audit_chain_no_update` BEFORE UPDATE ON `audit_chain`
BEGIN SELECT RAISE(ABORT, 'the audit chain is append-only'); END;
--> statement-breakpoint
CREATE TRIGGER `audit_chain_no_delete` BEFORE DELETE ON `audit_chain`
BEGIN SELECT RAISE(ABORT, 'the audit chain is append-only'); END;
