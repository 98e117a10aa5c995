CREATE TABLE `audit_chain` (
	`seq` integer PRIMARY KEY NOT NULL,
	`event_id` integer NOT NULL,
	`version` integer NOT NULL,
	`hash` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `audit_chain_event_id_unique` ON `audit_chain` (`event_id`);--> statement-breakpoint
CREATE TABLE `candidates` (
	`task_id` text NOT NULL,
	`sha` text NOT NULL,
	`base_sha` text NOT NULL,
	`commits` text NOT NULL,
	`intermediate_files` text NOT NULL,
	`secrets` text NOT NULL,
	`check_result` text,
	`created_at` text NOT NULL,
	`pushed_at` text,
	PRIMARY KEY(`task_id`, `sha`),
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `confirmed_settings` (
	`repository` text NOT NULL,
	`key` text NOT NULL,
	`value` text NOT NULL,
	PRIMARY KEY(`repository`, `key`)
);
--> statement-breakpoint
CREATE TABLE `decisions` (
	`id` text PRIMARY KEY NOT NULL,
	`task_id` text,
	`repository` text,
	`holds_task` integer DEFAULT false NOT NULL,
	`status` text NOT NULL,
	`title` text NOT NULL,
	`subject` text NOT NULL,
	`options` text NOT NULL,
	`request` text,
	`answer` text,
	`created_at` text NOT NULL,
	`expires_at` text,
	`closed_at` text,
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `decisions_by_status` ON `decisions` (`status`);--> statement-breakpoint
CREATE INDEX `decisions_by_task` ON `decisions` (`task_id`);--> statement-breakpoint
CREATE TABLE `egress_hosts` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`repository` text NOT NULL,
	`task_id` text,
	`host` text NOT NULL,
	`verdict` text NOT NULL,
	`asked_by` text DEFAULT '{}' NOT NULL,
	`created_by` text NOT NULL,
	`created_at` text NOT NULL,
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `egress_hosts_by_host` ON `egress_hosts` (`repository`,`host`);--> statement-breakpoint
CREATE TABLE `egress_log` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`at` text NOT NULL,
	`sandbox` text NOT NULL,
	`task_id` text,
	`repository` text,
	`host` text NOT NULL,
	`port` integer,
	`method` text NOT NULL,
	`result` text NOT NULL,
	`reason` text,
	`bytes_up` integer DEFAULT 0 NOT NULL,
	`bytes_down` integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE INDEX `egress_log_by_task` ON `egress_log` (`task_id`,`id`);--> statement-breakpoint
CREATE TABLE `events` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`at` text NOT NULL,
	`tier` text NOT NULL,
	`type` text NOT NULL,
	`task_id` text,
	`actor` text NOT NULL,
	`data` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `events_by_task` ON `events` (`task_id`,`id`);--> statement-breakpoint
CREATE INDEX `events_by_type` ON `events` (`type`,`id`);--> statement-breakpoint
CREATE TABLE `facts` (
	`name` text PRIMARY KEY NOT NULL,
	`value` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `forge_tokens` (
	`url` text PRIMARY KEY NOT NULL,
	`sealed` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `messages` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`task_id` text NOT NULL,
	`text` text NOT NULL,
	`taken` integer DEFAULT false NOT NULL,
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `messages_id_unique` ON `messages` (`id`);--> statement-breakpoint
CREATE INDEX `messages_by_task` ON `messages` (`task_id`);--> statement-breakpoint
CREATE TABLE `passkeys` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`rp_id` text NOT NULL,
	`credential_id` text NOT NULL,
	`public_key` text NOT NULL,
	`counter` integer NOT NULL,
	`transports` text NOT NULL,
	`created_at` text NOT NULL,
	`last_used_at` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `passkeys_credential_id_unique` ON `passkeys` (`credential_id`);--> statement-breakpoint
CREATE TABLE `receipts` (
	`decision_id` text PRIMARY KEY NOT NULL,
	`receipt` text NOT NULL,
	FOREIGN KEY (`decision_id`) REFERENCES `decisions`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `replies` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`run_id` text NOT NULL,
	`line` text NOT NULL,
	FOREIGN KEY (`run_id`) REFERENCES `runs`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `runs` (
	`id` text PRIMARY KEY NOT NULL,
	`task_id` text NOT NULL,
	`state` text NOT NULL,
	`sandbox_id` text NOT NULL,
	`token_hash` text,
	`output_cursor` integer DEFAULT 0 NOT NULL,
	`output_bytes` integer DEFAULT 0 NOT NULL,
	`start_rules` text,
	`open_calls` text DEFAULT '{}' NOT NULL,
	`warned` text DEFAULT '[]' NOT NULL,
	`tokens` integer DEFAULT 0 NOT NULL,
	`cost_usd` real,
	`active_ms` integer DEFAULT 0 NOT NULL,
	`started_at` text NOT NULL,
	`ended_at` text,
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `runs_by_task` ON `runs` (`task_id`);--> statement-breakpoint
CREATE INDEX `runs_by_state` ON `runs` (`state`);--> statement-breakpoint
CREATE TABLE `tasks` (
	`id` text PRIMARY KEY NOT NULL,
	`state` text NOT NULL,
	`activity` text NOT NULL,
	`step` text NOT NULL,
	`paused` integer DEFAULT false NOT NULL,
	`title` text NOT NULL,
	`prompt` text NOT NULL,
	`repository` text NOT NULL,
	`branch` text NOT NULL,
	`target_branch` text NOT NULL,
	`workflow` text NOT NULL,
	`agent` text NOT NULL,
	`model` text,
	`mode` text NOT NULL,
	`policy` text DEFAULT '{}' NOT NULL,
	`start_policy` text DEFAULT '{}' NOT NULL,
	`untrusted_input` integer DEFAULT false NOT NULL,
	`awaiting_slot` integer DEFAULT false NOT NULL,
	`budget_extensions` integer DEFAULT 0 NOT NULL,
	`scripted` integer DEFAULT false NOT NULL,
	`started_by` text NOT NULL,
	`agent_session` text,
	`summary` text,
	`target_sha` text,
	`work_sha` text,
	`work_base_sha` text,
	`pushed_sha` text,
	`signing_time` integer,
	`fix_rounds` integer DEFAULT 0 NOT NULL,
	`created_at` text NOT NULL,
	`updated_at` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `tasks_by_step` ON `tasks` (`step`);--> statement-breakpoint
CREATE INDEX `tasks_by_age` ON `tasks` (`created_at`);--> statement-breakpoint
CREATE TABLE `tokens` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`scope` text NOT NULL,
	`hash` text NOT NULL,
	`created_at` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `tokens_name_unique` ON `tokens` (`name`);--> statement-breakpoint
CREATE TABLE `tool_rules` (
	`id` text PRIMARY KEY NOT NULL,
	`repository` text NOT NULL,
	`task_id` text,
	`applies_to` text NOT NULL,
	`pattern` text NOT NULL,
	`created_at` text NOT NULL,
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `tool_rules_by_repository` ON `tool_rules` (`repository`);--> statement-breakpoint
CREATE TABLE `usage` (
	`run_id` text NOT NULL,
	`day` text NOT NULL,
	`task_id` text NOT NULL,
	`repository` text NOT NULL,
	`requests` integer DEFAULT 0 NOT NULL,
	`unpriced_requests` integer DEFAULT 0 NOT NULL,
	`tokens` integer DEFAULT 0 NOT NULL,
	`cost_usd` real DEFAULT 0 NOT NULL,
	`active_ms` integer DEFAULT 0 NOT NULL,
	PRIMARY KEY(`run_id`, `day`),
	FOREIGN KEY (`run_id`) REFERENCES `runs`(`id`) ON UPDATE no action ON DELETE no action,
	FOREIGN KEY (`task_id`) REFERENCES `tasks`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `usage_by_task` ON `usage` (`task_id`);--> statement-breakpoint
CREATE INDEX `usage_by_day` ON `usage` (`day`);--> statement-breakpoint
CREATE TABLE `web_sessions` (
	`id` text PRIMARY KEY NOT NULL,
	`hash` text NOT NULL,
	`origin` text NOT NULL,
	`passkey_id` text,
	`created_at` text NOT NULL,
	`expires_at` text NOT NULL,
	FOREIGN KEY (`passkey_id`) REFERENCES `passkeys`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `web_sessions_hash_unique` ON `web_sessions` (`hash`);