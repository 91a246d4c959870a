takes:
  GET /status: {}
  GET /clusters:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /clusters:
    fields:
      (body): {ref: NewCluster, required: true}
  GET /clusters/{name}: {}
  PATCH /clusters/{name}:
    fields:
      (body): {ref: PolicyChange, required: true}
  DELETE /clusters/{name}: {}
  GET /clusters/{name}/flavors:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /nodes:
    fields:
      cluster: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /nodes/{name}:
    fields:
      cluster: {type: string, nullable: true}
  POST /nodes/{name}/drain:
    fields:
      cluster: {type: string, nullable: true}
      (body): {ref: Drain, nullable: true}
  POST /nodes/{name}/resume:
    fields:
      cluster: {type: string, nullable: true}
  GET /instance-types:
    fields:
      cluster: {type: string, nullable: true}
      search: {type: string, pattern: '^[^\x00]*$', default: '', maxLength: 200}
      sort: {type: string, enum: [name, -name], default: name}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /instance-types:
    fields:
      (body): {ref: NewInstanceType, required: true}
  GET /instance-types/{name}:
    fields:
      cluster: {type: string, nullable: true}
  DELETE /instance-types/{name}:
    fields:
      cluster: {type: string, nullable: true}
  POST /instance-types/{name}/activate:
    fields:
      cluster: {type: string, nullable: true}
  POST /instance-types/{name}/deactivate:
    fields:
      cluster: {type: string, nullable: true}
  GET /runs:
    fields:
      all: {type: boolean, default: false}
      project: {type: string, nullable: true}
      user: {type: string, nullable: true}
      sweep: {type: string, nullable: true}
      sort: {type: string, enum: [created, -created], default: created}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /runs:
    fields:
      dryRun: {type: boolean, default: false}
      (body): {ref: NewRun, required: true}
  GET /runs/{name}: {}
  GET /runs/{name}/events:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /runs/{name}/watch: {}
  GET /runs/{name}/logs:
    fields:
      follow: {type: boolean, default: false}
      offset: {type: integer, default: 0, minimum: 0}
  POST /runs/{name}/stop: {}
  POST /runs/{name}/priority:
    fields:
      (body): {ref: PriorityChange, required: true}
  POST /runs/{name}/rerun:
    fields:
      (body): {ref: Rerun, required: true}
  POST /sweeps:
    fields:
      dryRun: {type: boolean, default: false}
      (body): {ref: NewSweep, required: true}
  GET /sweeps/{name}: {}
  GET /sweeps/{name}/watch: {}
  POST /sweeps/{name}/stop: {}
  POST /sweeps/{name}/priority:
    fields:
      (body): {ref: PriorityChange, required: true}
  GET /queue:
    fields:
      cluster: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /quotas:
    fields:
      project: {type: string, nullable: true}
      cluster: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  PATCH /projects/{name}/quotas/{flavor}:
    fields:
      cluster: {type: string, nullable: true}
      (body): {ref: QuotaChange, required: true}
  DELETE /projects/{name}/quotas/{flavor}:
    fields:
      cluster: {type: string, nullable: true}
  GET /readings:
    fields:
      cluster: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /nodes/{name}/history:
    fields:
      cluster: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /runs/{name}/history: {}
  GET /usage:
    fields:
      project: {type: string, nullable: true}
      user: {type: string, nullable: true}
      month: {type: string, nullable: true}
      since: {type: string, nullable: true}
      until: {type: string, nullable: true}
      by: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /users:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /users:
    fields:
      (body): {ref: NewUser, required: true}
  GET /users/{name}: {}
  PATCH /users/{name}:
    fields:
      (body): {ref: UserChange, required: true}
  DELETE /users/{name}: {}
  GET /tokens:
    fields:
      user: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /tokens:
    fields:
      (body): {ref: NewToken, required: true}
  DELETE /tokens/{id}: {}
  POST /console-links: {}
  GET /projects:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /projects:
    fields:
      (body): {ref: NewProject, required: true}
  GET /projects/{name}: {}
  PATCH /projects/{name}:
    fields:
      (body): {ref: ProjectChange, required: true}
  DELETE /projects/{name}: {}
  GET /projects/{name}/members:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  PUT /projects/{name}/members/{user}:
    fields:
      (body): {ref: MembershipChange, required: true}
  DELETE /projects/{name}/members/{user}: {}
  PUT /projects/{name}/clusters/{cluster}: {}
  DELETE /projects/{name}/clusters/{cluster}: {}
  GET /notices:
    fields:
      unread: {type: boolean, default: false}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /notices/read:
    fields:
      (body): {ref: NoticesRead, required: true}
  GET /notice-targets:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /notice-targets:
    fields:
      (body): {ref: NewNoticeTarget, required: true}
  POST /notice-targets/{name}/test: {}
  DELETE /notice-targets/{name}: {}
  GET /audit:
    fields:
      user: {type: string, nullable: true}
      project: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /retention: {}
  PATCH /retention:
    fields:
      (body): {ref: RetentionChange, required: true}
  GET /archives:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /archives:
    fields:
      (body): {ref: Offer, required: true}
  DELETE /archives/{name}: {}
  GET /stac: {}
  GET /stac/conformance: {}
  GET /stac/search: {}
  POST /stac/search:
    fields:
      (body): {ref: Search, required: true}
  GET /stac/collections: {}
  GET /stac/collections/{collection}/items/{id}: {}
  GET /stac/collections/{collection}/items: {}
  GET /stac/collections/{collection}: {}
  GET /stac/files/{name}/{folder}/{path}: {}
  PUT /projects/{name}/bucket:
    fields:
      (body): {ref: Attachment, required: true}
  PUT /users/{name}/bucket:
    fields:
      (body): {ref: Attachment, required: true}
  GET /buckets:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /buckets/{name}: {}
  PATCH /buckets/{name}:
    fields:
      (body): {ref: BucketChange, required: true}
  DELETE /buckets/{name}: {}
  POST /buckets/{name}/keys: {}
  DELETE /buckets/{name}/keys:
    fields:
      everyone: {type: boolean, default: false}
  GET /buckets/{name}/objects:
    fields:
      prefix: {type: string, default: '', maxLength: 1024}
      start: {type: string, maxLength: 4096, nullable: true}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /buckets/{name}/object:
    fields:
      key: {type: string, minLength: 1, maxLength: 1024, required: true}
  GET /repositories:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /projects/{name}/repositories:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /projects/{name}/repositories:
    fields:
      (body): {ref: NewRepository, required: true}
  GET /projects/{name}/repositories/{repository}: {}
  PATCH /projects/{name}/repositories/{repository}:
    fields:
      (body): {ref: RepositoryChange, required: true}
  DELETE /projects/{name}/repositories/{repository}: {}
  GET /projects/{name}/repositories/{repository}/pushes:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /projects/{name}/repositories/{repository}/fetch: {}
  POST /projects/{name}/repositories/{repository}/reconnect:
    fields:
      (body): {ref: Reconnection, required: true}
  GET /registry/certificate: {}
  GET /registry/token:
    fields:
      scope: {type: array, items: {type: string}}
      service: {type: string, default: runrig-registry}
  GET /registry: {}
  GET /projects/{name}/images:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /projects/{name}/images/{image}: {}
  DELETE /projects/{name}/images/{image}: {}
  POST /projects/{name}/code: {}
  GET /runs/{name}/outputs:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /runs/{name}/outputs.zip:
    fields:
      only: {type: string, default: ''}
  GET /projects/{name}/secrets:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  PUT /projects/{name}/secrets/{secret}:
    fields:
      (body): {ref: SecretValue, required: true}
  DELETE /projects/{name}/secrets/{secret}: {}
  GET /projects/{name}/models:
    fields:
      model: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /projects/{name}/models:
    fields:
      (body): {ref: NewVersion, required: true}
  GET /projects/{name}/models/{model}: {}
  DELETE /projects/{name}/models/{model}: {}
  GET /projects/{name}/models/{model}/files.zip: {}
  POST /projects/{name}/models/{model}/promote:
    fields:
      (body): {ref: AliasMove, required: true}
  POST /projects/{name}/models/{model}/rollback:
    fields:
      (body): {ref: AliasMove, required: true}
  POST /projects/{name}/clean:
    fields:
      dryRun: {type: boolean, default: false}
      (body): {ref: Cleaning, required: true}
  GET /pipelines:
    fields:
      project: {type: string, nullable: true}
      repository: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /pipelines/{name}: {}
  POST /pipelines/{name}/stop: {}
  POST /projects/{name}/repositories/{repository}/pipelines:
    fields:
      (body): {ref: NewPipeline, required: true}
  GET /triggers:
    fields:
      project: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  PATCH /projects/{name}/repositories/{repository}/triggers:
    fields:
      (body): {ref: TriggerChange, required: true}
  PUT /projects/{name}/repositories/{repository}/pin:
    fields:
      (body): {ref: NewPin, required: true}
  DELETE /projects/{name}/repositories/{repository}/pin: {}
  GET /instances:
    fields:
      project: {type: string, nullable: true}
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /instances:
    fields:
      dryRun: {type: boolean, default: false}
      (body): {ref: NewInstance, required: true}
  GET /instances/{name}: {}
  PATCH /instances/{name}:
    fields:
      (body): {ref: InstanceChange, required: true}
  DELETE /instances/{name}: {}
  POST /instances/{name}/start: {}
  POST /instances/{name}/stop: {}
  POST /instances/{name}/extend:
    fields:
      (body): {ref: Extension, required: true}
  GET /instances/{name}/watch: {}
  GET /instances/{name}/events:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  GET /instances/{name}/gauges: {}
  GET /projects/{name}/idle-policy: {}
  PUT /projects/{name}/idle-policy:
    fields:
      (body): {ref: IdlePolicy-Input, required: true}
  GET /projects/{name}/templates:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  PUT /projects/{name}/templates/{template}:
    fields:
      (body): {ref: NewTemplate, required: true}
  DELETE /projects/{name}/templates/{template}: {}
  GET /projects/{name}/volumes:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /projects/{name}/volumes:
    fields:
      (body): {ref: NewVolume, required: true}
  DELETE /projects/{name}/volumes/{volume}: {}
  GET /storage-offers:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /storage-offers:
    fields:
      (body): {ref: StorageOffer, required: true}
  DELETE /storage-offers/{name}: {}
  GET /projects/{name}/registry-logins:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /projects/{name}/registry-logins:
    fields:
      (body): {ref: NewRegistryLogin, required: true}
  DELETE /projects/{name}/registry-logins/{host}: {}
  GET /ssh-gateway: {}
  GET /users/{name}/ssh-keys:
    fields:
      page: {type: integer, default: 1, minimum: 1, maximum: 1000000}
      perPage: {type: integer, default: 1000, minimum: 1, maximum: 1000}
  POST /users/{name}/ssh-keys:
    fields:
      (body): {ref: NewSshKey, required: true}
  DELETE /users/{name}/ssh-keys/{id}: {}
  POST /instances/{name}/web-links:
    fields:
      port: {type: integer, nullable: true}
gives:
  GET /status 200: {ref: ServerStatus}
  GET /clusters 200: {ref: Page_Policy_}
  POST /clusters 201: {ref: Policy}
  GET /clusters/{name} 200: {ref: Policy}
  PATCH /clusters/{name} 200: {ref: Policy}
  DELETE /clusters/{name} 204: {}
  GET /clusters/{name}/flavors 200: {ref: Page_Flavor_}
  GET /nodes 200: {ref: Page_Node_}
  GET /nodes/{name} 200: {ref: Node}
  POST /nodes/{name}/drain 200: {ref: Node}
  POST /nodes/{name}/resume 200: {ref: Node}
  GET /instance-types 200: {ref: Page_InstanceType_}
  POST /instance-types 201: {ref: InstanceType}
  GET /instance-types/{name} 200: {ref: InstanceType}
  DELETE /instance-types/{name} 204: {}
  POST /instance-types/{name}/activate 200: {ref: InstanceType}
  POST /instance-types/{name}/deactivate 200: {ref: InstanceType}
  GET /runs 200: {ref: Page_Run_}
  POST /runs 201: {ref: Run}
  GET /runs/{name} 200: {ref: Run}
  GET /runs/{name}/events 200: {ref: Page_RunEvent_}
  GET /runs/{name}/watch 200: {}
  GET /runs/{name}/logs 200: {}
  POST /runs/{name}/stop 200: {ref: Run}
  POST /runs/{name}/priority 200: {ref: Run}
  POST /runs/{name}/rerun 201: {ref: Run}
  POST /sweeps 201: {}
  GET /sweeps/{name} 200: {ref: SweepState}
  GET /sweeps/{name}/watch 200: {}
  POST /sweeps/{name}/stop 200: {ref: SweepState}
  POST /sweeps/{name}/priority 200: {ref: SweepState}
  GET /queue 200: {ref: Page_Place_}
  GET /quotas 200: {ref: Page_ProjectQuota_}
  PATCH /projects/{name}/quotas/{flavor} 200: {ref: ProjectQuota}
  DELETE /projects/{name}/quotas/{flavor} 204: {}
  GET /readings 200: {ref: Page_NodeReading_}
  GET /nodes/{name}/history 200: {ref: Page_History_}
  GET /runs/{name}/history 200: {ref: History}
  GET /usage 200: {ref: Page_Usage_}
  GET /users 200: {ref: Page_User_}
  POST /users 201: {ref: User}
  GET /users/{name} 200: {ref: User}
  PATCH /users/{name} 200: {ref: User}
  DELETE /users/{name} 204: {}
  GET /tokens 200: {ref: Page_Token_}
  POST /tokens 201: {ref: IssuedToken}
  DELETE /tokens/{id} 204: {}
  POST /console-links 201: {ref: ConsoleLink}
  GET /projects 200: {ref: Page_Project_}
  POST /projects 201: {ref: Project}
  GET /projects/{name} 200: {ref: Project}
  PATCH /projects/{name} 200: {ref: Project}
  DELETE /projects/{name} 204: {}
  GET /projects/{name}/members 200: {ref: Page_Membership_}
  PUT /projects/{name}/members/{user} 200: {ref: Membership}
  DELETE /projects/{name}/members/{user} 204: {}
  PUT /projects/{name}/clusters/{cluster} 204: {}
  DELETE /projects/{name}/clusters/{cluster} 204: {}
  GET /notices 200: {ref: Page_Notice_}
  POST /notices/read 204: {}
  GET /notice-targets 200: {ref: Page_NoticeTarget_}
  POST /notice-targets 201: {ref: AddedNoticeTarget}
  POST /notice-targets/{name}/test 204: {}
  DELETE /notice-targets/{name} 204: {}
  GET /audit 200: {ref: Page_AuditEntry_}
  GET /retention 200: {ref: Retention}
  PATCH /retention 200: {ref: Retention}
  GET /archives 200: {ref: Page_Archive_}
  POST /archives 201: {ref: Archive}
  DELETE /archives/{name} 204: {}
  GET /stac 200: {type: object}
  GET /stac/conformance 200: {type: object}
  GET /stac/search 200: {}
  POST /stac/search 200: {}
  GET /stac/collections 200: {type: object}
  GET /stac/collections/{collection}/items/{id} 200: {}
  GET /stac/collections/{collection}/items 200: {}
  GET /stac/collections/{collection} 200: {type: object}
  GET /stac/files/{name}/{folder}/{path} 200: {}
  PUT /projects/{name}/bucket 200: {ref: BucketStatus}
  PUT /users/{name}/bucket 200: {ref: BucketStatus}
  GET /buckets 200: {ref: Page_BucketStatus_}
  GET /buckets/{name} 200: {ref: BucketStatus}
  PATCH /buckets/{name} 200: {ref: BucketStatus}
  DELETE /buckets/{name} 204: {}
  POST /buckets/{name}/keys 200: {ref: BucketKeys}
  DELETE /buckets/{name}/keys 204: {}
  GET /buckets/{name}/objects 200: {ref: Listing}
  GET /buckets/{name}/object 200: {}
  GET /repositories 200: {ref: Page_Repository_}
  GET /projects/{name}/repositories 200: {ref: Page_Repository_}
  POST /projects/{name}/repositories 201: {ref: AddedRepository}
  GET /projects/{name}/repositories/{repository} 200: {ref: Repository}
  PATCH /projects/{name}/repositories/{repository} 200: {ref: Repository}
  DELETE /projects/{name}/repositories/{repository} 204: {}
  GET /projects/{name}/repositories/{repository}/pushes 200: {ref: Page_PushRecord_}
  POST /projects/{name}/repositories/{repository}/fetch 204: {}
  POST /projects/{name}/repositories/{repository}/reconnect 200: {ref: AddedRepository}
  GET /registry/certificate 200: {}
  GET /registry/token 200: {type: object, values: {any: [{type: string}, {type: integer}]}}
  GET /registry 200: {ref: RegistryStatus}
  GET /projects/{name}/images 200: {ref: Page_StoredImage_}
  GET /projects/{name}/images/{image} 200: {ref: StoredImage}
  DELETE /projects/{name}/images/{image} 204: {}
  POST /projects/{name}/code 201: {ref: Code}
  GET /runs/{name}/outputs 200: {ref: Page_OutputFile_}
  GET /runs/{name}/outputs.zip 200: {}
  GET /projects/{name}/secrets 200: {ref: Page_Secret_}
  PUT /projects/{name}/secrets/{secret} 200: {ref: Secret}
  DELETE /projects/{name}/secrets/{secret} 204: {}
  GET /projects/{name}/models 200: {ref: Page_ModelVersion_}
  POST /projects/{name}/models 201: {ref: ModelVersion}
  GET /projects/{name}/models/{model} 200: {ref: ModelVersion}
  DELETE /projects/{name}/models/{model} 204: {}
  GET /projects/{name}/models/{model}/files.zip 200: {}
  POST /projects/{name}/models/{model}/promote 200: {ref: ModelVersion}
  POST /projects/{name}/models/{model}/rollback 200: {ref: ModelVersion}
  POST /projects/{name}/clean 200: {ref: Page_Cleaned_}
  GET /pipelines 200: {ref: Page_Pipeline_}
  GET /pipelines/{name} 200: {ref: Pipeline}
  POST /pipelines/{name}/stop 200: {ref: Pipeline}
  POST /projects/{name}/repositories/{repository}/pipelines 201: {ref: Pipeline}
  GET /triggers 200: {ref: Page_TriggerState_}
  PATCH /projects/{name}/repositories/{repository}/triggers 204: {}
  PUT /projects/{name}/repositories/{repository}/pin 200: {ref: Pin}
  DELETE /projects/{name}/repositories/{repository}/pin 204: {}
  GET /instances 200: {ref: Page_Instance_}
  POST /instances 201: {ref: Instance}
  GET /instances/{name} 200: {ref: Instance}
  PATCH /instances/{name} 200: {ref: Instance}
  DELETE /instances/{name} 204: {}
  POST /instances/{name}/start 200: {ref: Instance}
  POST /instances/{name}/stop 200: {ref: Instance}
  POST /instances/{name}/extend 200: {ref: Instance}
  GET /instances/{name}/watch 200: {}
  GET /instances/{name}/events 200: {ref: Page_RunEvent_}
  GET /instances/{name}/gauges 200: {ref: Gauges}
  GET /projects/{name}/idle-policy 200: {ref: IdlePolicy-Output}
  PUT /projects/{name}/idle-policy 200: {ref: IdlePolicy-Output}
  GET /projects/{name}/templates 200: {ref: Page_Template_}
  PUT /projects/{name}/templates/{template} 200: {ref: Template}
  DELETE /projects/{name}/templates/{template} 204: {}
  GET /projects/{name}/volumes 200: {ref: Page_Volume_}
  POST /projects/{name}/volumes 201: {ref: Volume}
  DELETE /projects/{name}/volumes/{volume} 204: {}
  GET /storage-offers 200: {ref: Page_StorageOffer_}
  POST /storage-offers 201: {ref: StorageOffer}
  DELETE /storage-offers/{name} 204: {}
  GET /projects/{name}/registry-logins 200: {ref: Page_RegistryLogin_}
  POST /projects/{name}/registry-logins 201: {ref: RegistryLogin}
  DELETE /projects/{name}/registry-logins/{host} 204: {}
  GET /ssh-gateway 200: {ref: SshGateway}
  GET /users/{name}/ssh-keys 200: {ref: Page_SshKey_}
  POST /users/{name}/ssh-keys 201: {ref: SshKey}
  DELETE /users/{name}/ssh-keys/{id} 204: {}
  POST /instances/{name}/web-links 201: {ref: ConsoleLink}
shapes:
  AddedNoticeTarget:
    type: object
    fields:
      name: {type: string, required: true}
      kind: {type: string, enum: [webhook, email], required: true}
      host: {type: string, required: true}
      sender: {type: string, nullable: true}
      waiting: {type: integer, default: 0}
      problem: {type: string, nullable: true}
      secret: {type: string, nullable: true}
  AddedRepository:
    type: object
    fields:
      name: {type: string, required: true}
      project: {type: string, required: true}
      url: {type: string, required: true}
      defaultBranch: {type: string, required: true}
      addedBy: {type: string, required: true}
      createdAt: {type: string, required: true}
      pushedAt: {type: string, nullable: true}
      source: {type: string, nullable: true}
      webhookUrl: {type: string, nullable: true}
      fetchedAt: {type: string, nullable: true}
      problem: {type: string, nullable: true}
      webhookSecret: {type: string, nullable: true}
  AliasMove:
    type: object
    fields:
      alias: {type: string, default: production}
  Archive:
    type: object
    fields:
      name: {type: string, required: true}
      index: {type: string, nullable: true}
      files: {type: array, default: [], items: {type: string}}
      projects: {type: array, default: [], items: {type: string}}
  Ask:
    type: object
    fields:
      mode: {ref: Mode, required: true}
      amount: {type: integer, default: 1}
      compute: {type: integer, nullable: true}
      profile: {type: string, nullable: true}
  Attachment:
    type: object
    fields:
      bucket: {type: string, required: true}
      endpoint: {type: string, required: true}
      region: {type: string, pattern: '^[A-Za-z0-9-]{1,63}$', default: us-east-1}
      accessKey: {type: string, required: true}
      secretKey: {type: string, required: true}
  AuditEntry:
    type: object
    fields:
      id: {type: integer, required: true}
      at: {type: string, required: true}
      user: {type: string, required: true}
      address: {type: string, nullable: true}
      action: {type: string, required: true}
      target: {type: string, required: true}
      project: {type: string, nullable: true}
      cluster: {type: string, nullable: true}
      details: {type: object, values: {ref: JsonValue}}
      refusal: {type: string, nullable: true}
  BucketChange:
    type: object
    fields:
      quota: {type: string, nullable: true, required: true}
  BucketKeys:
    type: object
    fields:
      bucket: {type: string, required: true}
      endpoint: {type: string, required: true}
      region: {type: string, default: us-east-1}
      accessKey: {type: string, required: true}
      secretKey: {type: string, required: true}
      writable: {type: boolean, default: true}
  BucketStatus:
    type: object
    fields:
      name: {type: string, required: true}
      project: {type: string, nullable: true}
      user: {type: string, nullable: true}
      place: {type: string, enum: [folder, ceph, attached], required: true}
      quota: {type: string, nullable: true}
      usedBytes: {type: integer, nullable: true}
      writable: {type: boolean, required: true}
  Capacity:
    type: object
    fields:
      exclusive: {ref: View}
      shared: {ref: View}
      sliced: {ref: View}
      partitioned: {ref: View}
      cpu: {ref: View}
  Card:
    type: object
    fields:
      vendor: {type: string, required: true}
      index: {type: integer, required: true}
      id: {type: string, nullable: true}
      model: {type: string, nullable: true}
      memoryMiB: {type: integer, nullable: true}
      pciAddress: {type: string, nullable: true}
      pciId: {type: string, nullable: true}
      pciSubsystem: {type: string, nullable: true}
      minor: {type: integer, nullable: true}
      driver: {type: string, nullable: true}
      runtime: {type: string, nullable: true}
      capability: {type: string, nullable: true}
      healthy: {type: boolean, default: true}
      note: {type: string, nullable: true}
      withheld: {type: string, nullable: true}
      wholeOnly: {type: boolean, default: false}
      mig: {type: boolean, nullable: true}
      migPending: {type: boolean, default: false}
      laidOut: {type: string, enum: [single, mixed], nullable: true}
      profiles: {type: array, default: [], items: {ref: Profile}}
      variants: {type: array, default: [], items: {ref: Profile}}
      partitions: {type: array, default: [], items: {ref: Partition}}
      processes: {type: array, default: [], items: {ref: CardProcess}}
      links: {ref: Links, nullable: true}
      fabric: {ref: Fabric, nullable: true}
      resource: {type: string, nullable: true}
      preset: {ref: Preset, nullable: true}
      slicing: {ref: Slicing, nullable: true}
      simulated: {type: boolean, default: false}
  CardProcess:
    type: object
    fields:
      pid: {type: integer, nullable: true}
      name: {type: string, nullable: true}
      user: {type: string, nullable: true}
      memoryMiB: {type: integer, nullable: true}
      display: {type: boolean, default: false}
      partition: {type: string, nullable: true}
  CardReading:
    type: object
    fields:
      use: {type: number, nullable: true}
      memoryMiB: {type: number, nullable: true}
      temperature: {type: number, nullable: true}
      power: {type: number, nullable: true}
      index: {type: integer, required: true}
      model: {type: string, nullable: true}
      memoryTotalMiB: {type: integer, nullable: true}
  Cleaned:
    type: object
    fields:
      kind: {type: string, enum: [outputs, code], required: true}
      name: {type: string, required: true}
      bytes: {type: integer, required: true}
  Cleaning:
    type: object
    fields:
      olderThan: {type: string, required: true}
  Code:
    type: object
    fields:
      id: {type: string, required: true}
  Comparisons:
    type: object
    fields:
      eq: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}], nullable: true}
      neq: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}], nullable: true}
      lt: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}], nullable: true}
      lte: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}], nullable: true}
      gt: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}], nullable: true}
      gte: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}], nullable: true}
      in: {type: array, maxItems: 10000, items: {any: [{type: string}, {type: boolean}, {type: integer}, {type: number}]}, nullable: true}
  ConsoleLink:
    type: object
    fields:
      url: {type: string, required: true}
      expiresAt: {type: string, required: true}
  Drain:
    type: object
    fields:
      reason: {type: string, default: maintenance, maxLength: 200}
  Extension:
    type: object
    fields:
      by: {type: string, nullable: true}
  Fabric:
    type: object
    fields:
      state: {type: string, enum: [waiting, ready, failed], required: true}
      clique: {type: string, nullable: true}
  Flavor:
    type: object
    fields:
      name: {type: string, required: true}
      cluster: {type: string, required: true}
      os: {type: string, required: true}
      arch: {type: string, required: true}
  Gauge:
    type: object
    fields:
      used: {type: number, nullable: true}
      budget: {type: number, required: true}
  Gauges:
    type: object
    fields:
      cpu: {ref: Gauge, required: true}
      memory: {ref: Gauge, required: true}
      storage: {ref: Gauge, required: true}
      cards: {ref: Gauge, nullable: true}
      cardMemory: {ref: Gauge, nullable: true}
  Grant:
    type: object
    fields:
      card: {type: string, required: true}
      index: {type: integer, required: true}
      amount: {type: integer, default: 1}
      memoryMiB: {type: integer, nullable: true}
      start: {type: integer, nullable: true}
      partition: {type: string, nullable: true}
      share: {type: number, nullable: true}
  History:
    type: object
    fields:
      index: {type: integer, nullable: true}
      points: {type: array, items: {ref: Moment}, required: true}
  HolderReading:
    type: object
    fields:
      namespace: {type: string, nullable: true}
      pod: {type: string, nullable: true}
      run: {type: string, nullable: true}
      project: {type: string, nullable: true}
      user: {type: string, nullable: true}
      cards: {type: array, default: [], items: {type: integer}}
      held: {type: number, default: 0}
      used: {type: number, nullable: true}
      memoryMiB: {type: number, nullable: true}
      soFar: {ref: Use, nullable: true}
      limits: {ref: Limits, nullable: true}
      overrun: {type: string, nullable: true}
  IdlePolicy-Input:
    type: object
    fields:
      after: {type: string, nullable: true}
      warning: {type: string, default: 900}
  IdlePolicy-Output:
    type: object
    fields:
      after: {type: string, nullable: true}
      warning: {type: string, default: 15m}
  Instance:
    type: object
    fields:
      name: {type: string, required: true}
      phase: {type: string, enum: [Queued, Starting, Ready, Stopping, Stopped, Failed], required: true}
      reason: {type: string, nullable: true}
      user: {type: string, required: true}
      project: {type: string, required: true}
      cluster: {type: string, required: true}
      type: {type: string, required: true}
      ask: {ref: Ask, required: true}
      cpu: {type: number, required: true}
      memory: {type: string, required: true}
      storage: {type: string, required: true}
      template: {type: string, required: true}
      image: {type: string, nullable: true}
      ports: {type: array, default: [], items: {ref: Port}}
      volumes: {type: array, default: [], items: {ref: VolumeUse}}
      shared: {type: boolean, default: false}
      run: {type: string, nullable: true}
      node: {type: string, nullable: true}
      grants: {type: array, default: [], items: {ref: Grant}}
      limits: {ref: Limits, nullable: true}
      simulated: {type: boolean, default: false}
      createdAt: {type: string, required: true}
      startedAt: {type: string, nullable: true}
      stopsAt: {type: string, nullable: true}
      warnings: {type: array, default: [], items: {type: string}}
  InstanceChange:
    type: object
    fields:
      type: {type: string, maxLength: 64, nullable: true}
      gpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      shares: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      slice: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      compute: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      partition: {type: string, maxLength: 64, nullable: true}
      cpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      template: {type: string, nullable: true}
      image: {any: [{type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$'}, {type: string, enum: ['']}], nullable: true}
      command: {type: array, items: {type: string}, nullable: true}
      env: {type: object, values: {type: string}, nullable: true}
      ports: {type: array, maxItems: 16, items: {ref: Port}, nullable: true}
      volumes: {type: array, maxItems: 16, items: {ref: VolumeUse}, nullable: true}
      secrets: {type: array, maxItems: 100, items: {type: string}, nullable: true}
      shared: {type: boolean, nullable: true}
  InstanceType:
    type: object
    fields:
      name: {type: string, required: true}
      revision: {type: integer, default: 0}
      displayName: {type: string, nullable: true}
      cluster: {type: string, default: local}
      flavor: {type: string, required: true}
      os: {type: string, required: true}
      arch: {type: string, required: true}
      state: {type: string, enum: [Active, Inactive], default: Active}
      derived: {type: boolean, default: false}
      unit: {ref: Unit-Output, required: true}
      capacity: {ref: Capacity}
      profiles: {type: object, values: {type: integer}}
      limits: {ref: Limits, nullable: true}
      simulated: {type: boolean, default: false}
      asOf: {type: string, nullable: true}
  IssuedToken:
    type: object
    fields:
      id: {type: string, required: true}
      name: {type: string, required: true}
      user: {type: string, required: true}
      createdAt: {type: string, required: true}
      expiresAt: {type: string, required: true}
      usedAt: {type: string, nullable: true}
      token: {type: string, required: true}
  JsonValue: {}
  Limits:
    type: object
    fields:
      memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver], default: watched}
      compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver], default: accounted}
      by: {type: string, nullable: true}
  Links:
    type: object
    fields:
      nvlinks: {type: array, default: [], items: {type: integer}}
      pcie: {type: array, default: [], items: {type: string}}
      switched: {type: boolean, default: false}
      up: {type: array, default: [], items: {type: integer}}
      dropped: {type: array, default: [], items: {type: integer}}
  Listing:
    type: object
    fields:
      items: {type: array, items: {ref: StoredObject}, required: true}
      next: {type: string, nullable: true}
  Member:
    type: object
    fields:
      node: {type: string, required: true}
      grants: {type: array, default: [], items: {ref: Grant}}
      simulated: {type: boolean, default: false}
      clique: {type: string, nullable: true}
  Membership:
    type: object
    fields:
      user: {type: string, required: true}
      displayName: {type: string, nullable: true}
      role: {type: string, enum: [owner, member, viewer], required: true}
  MembershipChange:
    type: object
    fields:
      role: {type: string, enum: [owner, member, viewer], default: member}
  Mode: {type: string, enum: [exclusive, shared, sliced, partitioned, cpu]}
  ModelVersion:
    type: object
    fields:
      model: {type: string, required: true}
      version: {type: integer, required: true}
      project: {type: string, required: true}
      aliases: {type: array, default: [], items: {type: string}}
      run: {type: string, required: true}
      path: {type: string, required: true}
      bytes: {type: integer, required: true}
      commit: {type: string, nullable: true}
      note: {type: string, nullable: true}
      user: {type: string, required: true}
      createdAt: {type: string, required: true}
  Moment:
    type: object
    fields:
      use: {type: number, nullable: true}
      memoryMiB: {type: number, nullable: true}
      temperature: {type: number, nullable: true}
      power: {type: number, nullable: true}
      at: {type: string, required: true}
  NewCluster:
    type: object
    fields:
      name: {type: string, required: true}
      kubeconfig: {type: string, required: true}
      projects: {type: array, default: [default], maxItems: 1000, items: {type: string}}
  NewInstance:
    type: object
    fields:
      image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', nullable: true}
      command: {type: array, minItems: 1, items: {type: string}, nullable: true}
      env: {type: object, values: {type: string}}
      ports: {type: array, default: [], maxItems: 16, items: {ref: Port}}
      volumes: {type: array, default: [], maxItems: 16, items: {ref: VolumeUse}}
      type: {type: string, maxLength: 64, nullable: true}
      gpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      shares: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      slice: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      compute: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      partition: {type: string, maxLength: 64, nullable: true}
      cpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      name: {type: string, required: true}
      project: {type: string, nullable: true}
      cluster: {type: string, nullable: true}
      template: {type: string, default: shell}
      secrets: {type: array, default: [], maxItems: 100, items: {type: string}}
      storage: {type: string, nullable: true}
      shared: {type: boolean, default: false}
  NewInstanceType:
    type: object
    fields:
      name: {type: string, required: true}
      displayName: {type: string, maxLength: 64, nullable: true}
      cluster: {type: string, default: local}
      flavor: {type: string, maxLength: 64, required: true}
      os: {type: string, enum: [linux], nullable: true}
      arch: {type: string, enum: [amd64, arm64, ppc64le, s390x, riscv64], nullable: true}
      unit: {ref: Unit-Input, required: true}
  NewNoticeTarget:
    type: object
    fields:
      name: {type: string, required: true}
      url: {type: string, required: true}
      sender: {type: string, nullable: true}
  NewPin:
    type: object
    fields:
      revision: {type: string, minLength: 1, maxLength: 300, nullable: true}
  NewPipeline:
    type: object
    fields:
      job: {type: string, required: true}
      revision: {type: string, minLength: 1, maxLength: 300, nullable: true}
      env: {type: object, maxProperties: 100, values: {type: string}}
  NewProject:
    type: object
    fields:
      name: {type: string, required: true}
      displayName: {type: string, maxLength: 64, nullable: true}
      owner: {type: string, maxLength: 64, nullable: true}
      clusters: {type: array, default: [], maxItems: 1000, items: {type: string}}
      private: {type: boolean, default: false}
      trusted: {type: boolean, default: false}
  NewRegistryLogin:
    type: object
    fields:
      host: {type: string, pattern: '^[a-z0-9][a-z0-9.-]{0,252}(:[0-9]{1,5})?$', required: true}
      username: {type: string, pattern: '^[^:\x00-\x1f]{1,200}$', required: true}
      password: {type: string, minLength: 1, maxLength: 16384, required: true}
  NewRepository:
    type: object
    fields:
      name: {type: string, required: true}
      source: {type: string, nullable: true}
      credential: {type: string, default: ''}
  NewRun:
    type: object
    fields:
      environment: {type: object, values: {type: string}}
      umask: {type: integer, default: 18, minimum: 0.0, maximum: 511.0}
      machine: {type: string, maxLength: 64, nullable: true}
      cluster: {type: string, nullable: true}
      secrets: {type: array, default: [], maxItems: 100, items: {type: string}}
      models: {type: array, default: [], maxItems: 20, items: {type: string}}
      inputs: {type: array, default: [], maxItems: 256, items: {type: string}}
      type: {type: string, maxLength: 64, nullable: true}
      gpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      shares: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      slice: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      compute: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      partition: {type: string, maxLength: 64, nullable: true}
      cpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', nullable: true}
      time: {type: string, nullable: true}
      nodes: {type: integer, default: 1, minimum: 1.0, maximum: 256.0}
      priority: {type: integer, default: 0, minimum: -1000.0, maximum: 1000.0}
      retries: {type: integer, default: 0, minimum: 0.0, maximum: 10.0}
      env: {type: object, values: {type: string}}
      command: {type: array, minItems: 1, items: {type: string}, required: true}
      name: {type: string, nullable: true}
      project: {type: string, nullable: true}
      directory: {type: string, nullable: true}
      code: {type: string, pattern: '^[a-z0-9-]{1,80}$', nullable: true}
      commit: {type: string, pattern: '^[0-9a-f]{40,64}$', nullable: true}
      offersCode: {type: boolean, default: false}
  NewSshKey:
    type: object
    fields:
      key: {type: string, required: true}
      name: {type: string, maxLength: 64, nullable: true}
  NewSweep:
    type: object
    fields:
      environment: {type: object, values: {type: string}}
      umask: {type: integer, default: 18, minimum: 0.0, maximum: 511.0}
      machine: {type: string, maxLength: 64, nullable: true}
      cluster: {type: string, nullable: true}
      secrets: {type: array, default: [], maxItems: 100, items: {type: string}}
      models: {type: array, default: [], maxItems: 20, items: {type: string}}
      inputs: {type: array, default: [], maxItems: 256, items: {type: string}}
      type: {type: string, maxLength: 64, nullable: true}
      gpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      shares: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      slice: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      compute: {type: integer, minimum: 1.0, maximum: 100.0, nullable: true}
      partition: {type: string, maxLength: 64, nullable: true}
      cpus: {type: integer, minimum: 1.0, maximum: 100000.0, nullable: true}
      image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', nullable: true}
      time: {type: string, nullable: true}
      nodes: {type: integer, default: 1, minimum: 1.0, maximum: 256.0}
      priority: {type: integer, default: 0, minimum: -1000.0, maximum: 1000.0}
      retries: {type: integer, default: 0, minimum: 0.0, maximum: 10.0}
      env: {type: object, values: {type: string}}
      command: {type: array, minItems: 1, items: {type: string}, required: true}
      name: {type: string, nullable: true}
      project: {type: string, nullable: true}
      directory: {type: string, nullable: true}
      code: {type: string, pattern: '^[a-z0-9-]{1,80}$', nullable: true}
      commit: {type: string, pattern: '^[0-9a-f]{40,64}$', nullable: true}
      offersCode: {type: boolean, default: false}
      array: {type: string, required: true}
  NewTemplate:
    type: object
    fields:
      image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', nullable: true}
      command: {type: array, minItems: 1, items: {type: string}, nullable: true}
      env: {type: object, values: {type: string}}
      ports: {type: array, default: [], maxItems: 16, items: {ref: Port}}
      volumes: {type: array, default: [], maxItems: 16, items: {ref: VolumeUse}}
      description: {type: string, maxLength: 64, nullable: true}
      vendor: {type: string, pattern: '^[a-z0-9]{1,32}$', nullable: true}
  NewToken:
    type: object
    fields:
      name: {type: string, default: token, minLength: 1, maxLength: 64}
      expires: {type: string, nullable: true}
      user: {type: string, maxLength: 64, nullable: true}
  NewUser:
    type: object
    fields:
      name: {type: string, required: true}
      password: {type: string, nullable: true}
      displayName: {type: string, maxLength: 64, nullable: true}
      email: {type: string, nullable: true}
      administrator: {type: boolean, default: false}
      account: {type: string, maxLength: 64, nullable: true}
      projects: {type: array, default: [], maxItems: 100, items: {type: string}}
  NewVersion:
    type: object
    fields:
      model: {type: string, required: true}
      run: {type: string, required: true}
      path: {type: string, default: ''}
      note: {type: string, maxLength: 200, nullable: true}
  NewVolume:
    type: object
    fields:
      name: {type: string, required: true}
      size: {type: string, required: true}
      cluster: {type: string, nullable: true}
      offer: {type: string, nullable: true}
  Node:
    type: object
    fields:
      name: {type: string, required: true}
      revision: {type: integer, default: 0}
      cluster: {type: string, default: local}
      os: {type: string, default: linux}
      arch: {type: string, default: amd64}
      cpu: {type: integer, required: true}
      memory: {type: string, required: true}
      outsideMilliCpu: {type: integer, default: 0}
      outsideMemoryMiB: {type: integer, default: 0}
      withheld: {type: string, nullable: true}
      drained: {type: string, nullable: true}
      troubles: {type: array, default: [], items: {type: string}}
      cards: {type: array, default: [], items: {ref: Card}}
      note: {type: string, nullable: true}
      simulated: {type: boolean, default: false}
  NodeReading:
    type: object
    fields:
      node: {type: string, required: true}
      cluster: {type: string, default: local}
      at: {type: string, required: true}
      simulated: {type: boolean, default: false}
      cards: {type: array, default: [], items: {ref: CardReading}}
      holders: {type: array, default: [], items: {ref: HolderReading}}
  Notice:
    type: object
    fields:
      id: {type: integer, required: true}
      at: {type: string, required: true}
      user: {type: string, required: true}
      kind: {type: string, required: true}
      subject: {type: string, required: true}
      project: {type: string, nullable: true}
      message: {type: string, required: true}
      read: {type: boolean, default: false}
  NoticeTarget:
    type: object
    fields:
      name: {type: string, required: true}
      kind: {type: string, enum: [webhook, email], required: true}
      host: {type: string, required: true}
      sender: {type: string, nullable: true}
      waiting: {type: integer, default: 0}
      problem: {type: string, nullable: true}
  NoticesRead:
    type: object
    fields:
      upTo: {type: integer, minimum: 0.0, exclusiveMaximum: 9.223372036854776e+18, nullable: true}
      subject: {type: string, pattern: '^[a-z0-9.-]{1,300}$', nullable: true}
  Offer:
    type: object
    fields:
      name: {type: string, required: true}
      index: {type: string, maxLength: 2000, required: true}
      files: {type: array, default: [], maxItems: 100, items: {type: string, maxLength: 2000}}
      projects: {type: array, default: [default], maxItems: 1000, items: {type: string}}
  Ordering:
    type: object
    fields:
      field: {type: string, enum: [datetime, properties.datetime], required: true}
      direction: {type: string, enum: [asc, desc], default: asc}
  Outlook:
    type: object
    fields:
      position: {type: integer, required: true}
      reason: {type: string, required: true}
      reserved: {type: boolean, default: false}
      estimatedStart: {type: string, nullable: true}
      noEstimate: {type: string, nullable: true}
  OutputFile:
    type: object
    fields:
      path: {type: string, required: true}
      bytes: {type: integer, required: true}
  Page_Archive_:
    type: object
    fields:
      items: {type: array, items: {ref: Archive}, required: true}
      total: {type: integer, required: true}
  Page_AuditEntry_:
    type: object
    fields:
      items: {type: array, items: {ref: AuditEntry}, required: true}
      total: {type: integer, required: true}
  Page_BucketStatus_:
    type: object
    fields:
      items: {type: array, items: {ref: BucketStatus}, required: true}
      total: {type: integer, required: true}
  Page_Cleaned_:
    type: object
    fields:
      items: {type: array, items: {ref: Cleaned}, required: true}
      total: {type: integer, required: true}
  Page_Flavor_:
    type: object
    fields:
      items: {type: array, items: {ref: Flavor}, required: true}
      total: {type: integer, required: true}
  Page_History_:
    type: object
    fields:
      items: {type: array, items: {ref: History}, required: true}
      total: {type: integer, required: true}
  Page_InstanceType_:
    type: object
    fields:
      items: {type: array, items: {ref: InstanceType}, required: true}
      total: {type: integer, required: true}
  Page_Instance_:
    type: object
    fields:
      items: {type: array, items: {ref: Instance}, required: true}
      total: {type: integer, required: true}
  Page_Membership_:
    type: object
    fields:
      items: {type: array, items: {ref: Membership}, required: true}
      total: {type: integer, required: true}
  Page_ModelVersion_:
    type: object
    fields:
      items: {type: array, items: {ref: ModelVersion}, required: true}
      total: {type: integer, required: true}
  Page_NodeReading_:
    type: object
    fields:
      items: {type: array, items: {ref: NodeReading}, required: true}
      total: {type: integer, required: true}
  Page_Node_:
    type: object
    fields:
      items: {type: array, items: {ref: Node}, required: true}
      total: {type: integer, required: true}
  Page_NoticeTarget_:
    type: object
    fields:
      items: {type: array, items: {ref: NoticeTarget}, required: true}
      total: {type: integer, required: true}
  Page_Notice_:
    type: object
    fields:
      items: {type: array, items: {ref: Notice}, required: true}
      total: {type: integer, required: true}
  Page_OutputFile_:
    type: object
    fields:
      items: {type: array, items: {ref: OutputFile}, required: true}
      total: {type: integer, required: true}
  Page_Pipeline_:
    type: object
    fields:
      items: {type: array, items: {ref: Pipeline}, required: true}
      total: {type: integer, required: true}
  Page_Place_:
    type: object
    fields:
      items: {type: array, items: {ref: Place}, required: true}
      total: {type: integer, required: true}
  Page_Policy_:
    type: object
    fields:
      items: {type: array, items: {ref: Policy}, required: true}
      total: {type: integer, required: true}
  Page_ProjectQuota_:
    type: object
    fields:
      items: {type: array, items: {ref: ProjectQuota}, required: true}
      total: {type: integer, required: true}
  Page_Project_:
    type: object
    fields:
      items: {type: array, items: {ref: Project}, required: true}
      total: {type: integer, required: true}
  Page_PushRecord_:
    type: object
    fields:
      items: {type: array, items: {ref: PushRecord}, required: true}
      total: {type: integer, required: true}
  Page_RegistryLogin_:
    type: object
    fields:
      items: {type: array, items: {ref: RegistryLogin}, required: true}
      total: {type: integer, required: true}
  Page_Repository_:
    type: object
    fields:
      items: {type: array, items: {ref: Repository}, required: true}
      total: {type: integer, required: true}
  Page_RunEvent_:
    type: object
    fields:
      items: {type: array, items: {ref: RunEvent}, required: true}
      total: {type: integer, required: true}
  Page_Run_:
    type: object
    fields:
      items: {type: array, items: {ref: Run}, required: true}
      total: {type: integer, required: true}
  Page_Secret_:
    type: object
    fields:
      items: {type: array, items: {ref: Secret}, required: true}
      total: {type: integer, required: true}
  Page_SshKey_:
    type: object
    fields:
      items: {type: array, items: {ref: SshKey}, required: true}
      total: {type: integer, required: true}
  Page_StorageOffer_:
    type: object
    fields:
      items: {type: array, items: {ref: StorageOffer}, required: true}
      total: {type: integer, required: true}
  Page_StoredImage_:
    type: object
    fields:
      items: {type: array, items: {ref: StoredImage}, required: true}
      total: {type: integer, required: true}
  Page_Template_:
    type: object
    fields:
      items: {type: array, items: {ref: Template}, required: true}
      total: {type: integer, required: true}
  Page_Token_:
    type: object
    fields:
      items: {type: array, items: {ref: Token}, required: true}
      total: {type: integer, required: true}
  Page_TriggerState_:
    type: object
    fields:
      items: {type: array, items: {ref: TriggerState}, required: true}
      total: {type: integer, required: true}
  Page_Usage_:
    type: object
    fields:
      items: {type: array, items: {ref: Usage}, required: true}
      total: {type: integer, required: true}
  Page_User_:
    type: object
    fields:
      items: {type: array, items: {ref: User}, required: true}
      total: {type: integer, required: true}
  Page_Volume_:
    type: object
    fields:
      items: {type: array, items: {ref: Volume}, required: true}
      total: {type: integer, required: true}
  Partition:
    type: object
    fields:
      profile: {type: string, nullable: true}
      id: {type: string, nullable: true}
      memoryMiB: {type: integer, nullable: true}
      start: {type: integer, nullable: true}
      size: {type: integer, nullable: true}
      instance: {type: integer, nullable: true}
      computeInstance: {type: integer, nullable: true}
      managed: {type: boolean, default: false}
      leaving: {type: boolean, default: false}
      attributes: {type: object, values: {type: integer}}
  Phase: {type: string, enum: [Queued, Starting, Running, Succeeded, Failed, Stopped]}
  Pin:
    type: object
    fields:
      repository: {type: string, required: true}
      commit: {type: string, required: true}
      subject: {type: string, required: true}
      user: {type: string, required: true}
      images: {type: object, values: {type: string}}
  Pipeline:
    type: object
    fields:
      name: {type: string, required: true}
      project: {type: string, required: true}
      repository: {type: string, required: true}
      commit: {type: string, required: true}
      subject: {type: string, required: true}
      user: {type: string, required: true}
      kind: {type: string, enum: [push, cron, object, scene, manual], required: true}
      cause: {type: string, required: true}
      event: {type: object}
      phase: {type: string, enum: [Running, Succeeded, Failed, Stopped], default: Running}
      steps: {type: array, items: {ref: Step}, required: true}
      createdAt: {type: string, required: true}
      endedAt: {type: string, nullable: true}
  Place:
    type: object
    fields:
      position: {type: integer, nullable: true}
      name: {type: string, nullable: true}
      user: {type: string, nullable: true}
      project: {type: string, nullable: true}
      sweep: {type: string, nullable: true}
      instance: {type: string, nullable: true}
      phase: {ref: Phase, required: true}
      cluster: {type: string, required: true}
      flavor: {type: string, required: true}
      ask: {ref: Ask, required: true}
      nodes: {type: integer, default: 1}
      priority: {type: integer, default: 0}
      time: {type: string, nullable: true}
      reason: {type: string, nullable: true}
      reserved: {type: boolean, default: false}
      estimatedStart: {type: string, nullable: true}
      noEstimate: {type: string, nullable: true}
      members: {type: array, default: [], items: {ref: Member}}
      since: {type: string, required: true}
      until: {type: string, nullable: true}
  Policy:
    type: object
    fields:
      name: {type: string, required: true}
      revision: {type: integer, default: 0}
      derive: {type: boolean, default: true}
      drained: {type: object, values: {type: string}}
      queue: {ref: QueuePolicy}
      server: {type: string, nullable: true}
      reachable: {type: boolean, default: true}
      problem: {type: string, nullable: true}
      asOf: {type: string, nullable: true}
  PolicyChange:
    type: object
    fields:
      derive: {type: boolean, nullable: true}
      kubeconfig: {type: string, nullable: true}
      placement: {type: string, enum: [pack, spread], nullable: true}
      grace: {type: string, nullable: true}
      halfLife: {type: string, nullable: true}
      patience: {type: string, nullable: true}
  Port:
    type: object
    fields:
      port: {type: integer, minimum: 1.0, maximum: 65535.0, required: true}
      name: {type: string, maxLength: 64, nullable: true}
      path: {type: string, pattern: '^/([^/\\\x00-\x20][^\x00-\x20]*)?$', default: /, maxLength: 500}
  Preset:
    type: object
    fields:
      cpu: {type: integer, required: true}
      memoryMiB: {type: integer, required: true}
  PriorityChange:
    type: object
    fields:
      priority: {type: integer, minimum: -1000.0, maximum: 1000.0, required: true}
  Profile:
    type: object
    fields:
      name: {type: string, required: true}
      memoryMiB: {type: integer, required: true}
      size: {type: integer, required: true}
      starts: {type: array, items: {type: integer}, required: true}
      limit: {type: integer, required: true}
  Project:
    type: object
    fields:
      name: {type: string, required: true}
      displayName: {type: string, nullable: true}
      private: {type: boolean, default: false}
      trusted: {type: boolean, default: false}
      clusters: {type: array, default: [], items: {type: string}}
      role: {type: string, enum: [owner, member, viewer], nullable: true}
      createdAt: {type: string, required: true}
  ProjectChange:
    type: object
    fields:
      displayName: {type: string, maxLength: 64, nullable: true}
      private: {type: boolean, nullable: true}
      trusted: {type: boolean, nullable: true}
  ProjectQuota:
    type: object
    fields:
      project: {type: string, required: true}
      cluster: {type: string, required: true}
      flavor: {type: string, required: true}
      guarantee: {type: number, default: 0}
      limit: {type: number, nullable: true}
      total: {type: number, nullable: true}
      used: {type: number, nullable: true}
      borrowed: {type: number, nullable: true}
      waiting: {type: number, nullable: true}
      recentHours: {type: number, nullable: true}
  Provenance:
    type: object
    fields:
      code: {type: string, nullable: true}
      repository: {type: string, nullable: true}
      commit: {type: string, nullable: true}
      pipeline: {type: string, nullable: true}
      job: {type: string, nullable: true}
      writer: {type: string, nullable: true}
      parameters: {type: object, values: {type: string}}
      inputs: {type: array, default: [], items: {ref: Source}}
      secrets: {type: array, default: [], items: {type: string}}
      rerunOf: {type: string, nullable: true}
  PushRecord:
    type: object
    fields:
      id: {type: string, required: true}
      at: {type: string, required: true}
      user: {type: string, required: true}
      ref: {type: string, required: true}
      before: {type: string, nullable: true, required: true}
      commit: {type: string, nullable: true, required: true}
      initial: {type: boolean, required: true}
      lines: {type: array, items: {type: string}, nullable: true, required: true}
  QueuePolicy:
    type: object
    fields:
      quotas: {type: object, values: {type: object, values: {ref: Quota}}}
      placement: {type: string, enum: [pack, spread], default: pack}
      grace: {type: string, default: 1m}
      halfLife: {type: string, default: 7d}
      patience: {type: string, default: 1d}
  Quota:
    type: object
    fields:
      guarantee: {type: number, default: 0, minimum: 0.0, maximum: 10000000.0}
      limit: {type: number, minimum: 0.0, maximum: 10000000.0, nullable: true}
  QuotaChange:
    type: object
    fields:
      guarantee: {type: number, minimum: 0.0, maximum: 10000000.0, nullable: true}
      limit: {any: [{type: number, minimum: 0.0, maximum: 10000000.0}, {type: string, enum: [none]}], nullable: true}
  Reconnection:
    type: object
    fields:
      credential: {type: string, nullable: true}
  Refusal:
    type: object
    fields:
      detail: {type: string, required: true}
  RegistryLogin:
    type: object
    fields:
      host: {type: string, required: true}
      username: {type: string, required: true}
      project: {type: string, required: true}
  RegistryStatus:
    type: object
    fields:
      host: {type: string, nullable: true}
      sharedLogin: {type: boolean, default: false}
      problem: {type: string, nullable: true}
  Repository:
    type: object
    fields:
      name: {type: string, required: true}
      project: {type: string, required: true}
      url: {type: string, required: true}
      defaultBranch: {type: string, required: true}
      addedBy: {type: string, required: true}
      createdAt: {type: string, required: true}
      pushedAt: {type: string, nullable: true}
      source: {type: string, nullable: true}
      webhookUrl: {type: string, nullable: true}
      fetchedAt: {type: string, nullable: true}
      problem: {type: string, nullable: true}
  RepositoryChange:
    type: object
    fields:
      defaultBranch: {type: string, pattern: '^[^\x00-\x20]+$', maxLength: 255, required: true}
  Rerun:
    type: object
    fields:
      environment: {type: object, values: {type: string}}
      umask: {type: integer, default: 18, minimum: 0.0, maximum: 511.0}
      machine: {type: string, maxLength: 64, nullable: true}
      name: {type: string, nullable: true}
  Retention:
    type: object
    fields:
      logs: {type: string, default: forever}
      runs: {type: string, default: forever}
      audit: {type: string, default: forever}
      notices: {type: string, default: 90d}
  RetentionChange:
    type: object
    fields:
      logs: {type: string, nullable: true}
      runs: {type: string, nullable: true}
      audit: {type: string, nullable: true}
      notices: {type: string, nullable: true}
  Run:
    type: object
    fields:
      name: {type: string, required: true}
      phase: {ref: Phase, required: true}
      reason: {type: string, nullable: true, required: true}
      node: {type: string, nullable: true, required: true}
      devices: {type: array, items: {type: string}, required: true}
      grants: {type: array, items: {ref: Grant}, required: true}
      user: {type: string, required: true}
      project: {type: string, required: true}
      cluster: {type: string, required: true}
      type: {type: string, required: true}
      flavor: {type: string, required: true}
      ask: {ref: Ask, required: true}
      enforcement: {type: string, enum: [accounted, hardware], nullable: true, required: true}
      cpu: {type: number, required: true}
      memory: {type: string, required: true}
      command: {type: array, items: {type: string}, required: true}
      image: {type: string, nullable: true, required: true}
      time: {type: string, nullable: true, required: true}
      exitCode: {type: integer, nullable: true, required: true}
      createdAt: {type: string, required: true}
      startedAt: {type: string, nullable: true, required: true}
      endedAt: {type: string, nullable: true, required: true}
      simulated: {type: boolean, required: true}
      instance: {type: string, nullable: true}
      limits: {ref: Limits, nullable: true}
      peakMemoryMiB: {type: integer, nullable: true}
      meanUse: {type: number, nullable: true}
      suggestedSlice: {type: integer, nullable: true}
      commit: {type: string, nullable: true}
      imageDigest: {type: string, nullable: true}
      directory: {type: string, nullable: true}
      provenance: {ref: Provenance}
      env: {type: object, values: {type: string}, nullable: true}
      nodes: {type: integer, default: 1}
      members: {type: array, default: [], items: {ref: Member}}
      priority: {type: integer, default: 0}
      retries: {type: integer, default: 0}
      attempts: {type: array, default: [], items: {ref: RunAttempt}}
      sweep: {ref: Sweep, nullable: true}
      outlook: {ref: Outlook, nullable: true}
  RunAttempt:
    type: object
    fields:
      number: {type: integer, required: true}
      nodes: {type: array, items: {type: string}, required: true}
      placedAt: {type: string, required: true}
      startedAt: {type: string, nullable: true}
      endedAt: {type: string, nullable: true}
      exitCode: {type: integer, nullable: true}
      interruption: {type: string, nullable: true}
      outcome: {type: string, nullable: true}
  RunEvent:
    type: object
    fields:
      at: {type: string, required: true}
      phase: {ref: Phase, required: true}
      kind: {type: string, enum: [submitted, placed, started, ended, note], required: true}
      message: {type: string, required: true}
  Search:
    type: object
    fields:
      collections: {type: array, default: [], maxItems: 1000, items: {type: string}}
      ids: {type: array, default: [], maxItems: 10000, items: {type: string}}
      bbox: {type: array, items: {type: number}, nullable: true}
      intersects: {type: object, nullable: true}
      datetime: {type: string, nullable: true}
      query: {type: object, maxProperties: 100, values: {ref: Comparisons}}
      sortby: {type: array, default: [], maxItems: 1, items: {ref: Ordering}}
      limit: {type: integer, default: 100, minimum: 1.0}
      token: {type: string, pattern: '^-?[0-9]{1,15}_[0-9]{1,9}$', nullable: true}
  Secret:
    type: object
    fields:
      name: {type: string, required: true}
      project: {type: string, required: true}
      user: {type: string, required: true}
      changedAt: {type: string, required: true}
  SecretValue:
    type: object
    fields:
      value: {type: string, required: true}
  ServerStatus:
    type: object
    fields:
      url: {type: string, required: true}
      token: {type: string, nullable: true}
      pid: {type: integer, required: true}
      home: {type: string, nullable: true}
      version: {type: string, required: true}
      local: {type: boolean, default: true}
      system: {type: boolean, required: true}
      simulated: {type: boolean, required: true}
      user: {type: string, required: true}
      administrator: {type: boolean, required: true}
  Slicing:
    type: object
    fields:
      memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver], default: watched}
      compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver], default: accounted}
      by: {type: string, nullable: true}
      most: {type: integer, nullable: true}
      units: {type: integer, nullable: true}
      lack: {type: string, nullable: true}
  Source:
    type: object
    fields:
      folder: {type: string, required: true}
      run: {type: string, required: true}
      path: {type: string, default: ''}
      model: {type: string, nullable: true}
      version: {type: integer, nullable: true}
  SshGateway:
    type: object
    fields:
      host: {type: string, pattern: '^[A-Za-z0-9_:][A-Za-z0-9_.:-]{0,252}$', required: true}
      port: {type: integer, required: true}
      hostKey: {type: string, pattern: '^[a-z0-9-]+ [A-Za-z0-9+/=]+$', required: true}
      fingerprint: {type: string, required: true}
  SshKey:
    type: object
    fields:
      id: {type: string, required: true}
      name: {type: string, required: true}
      user: {type: string, required: true}
      type: {type: string, required: true}
      fingerprint: {type: string, required: true}
      key: {type: string, required: true}
      createdAt: {type: string, required: true}
  Step:
    type: object
    fields:
      name: {type: string, required: true}
      job: {type: string, required: true}
      builds: {type: boolean, default: false}
      parameters: {type: object, values: {type: string}}
      needs: {type: array, default: [], items: {type: string}}
      state: {type: string, enum: [Waiting, Queued, Starting, Running, Succeeded, Failed, Stopped, Skipped], default: Waiting}
      reason: {type: string, nullable: true}
      runs: {type: array, default: [], items: {type: string}}
      image: {type: string, nullable: true}
      tag: {type: string, nullable: true}
  StorageOffer:
    type: object
    fields:
      name: {type: string, required: true}
      cluster: {type: string, required: true}
      storageClass: {type: string, pattern: '^[a-z0-9][a-z0-9.-]{0,252}$', nullable: true}
      nfs: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9.-]{0,252}:/[A-Za-z0-9_./-]{0,500}$', nullable: true}
  StoredImage:
    type: object
    fields:
      project: {type: string, required: true}
      name: {type: string, required: true}
      tags: {type: array, items: {type: string}, required: true}
      digest: {type: string, required: true}
      pinned: {type: string, required: true}
      size: {type: integer, required: true}
      created: {type: string, nullable: true}
      neededBy: {type: string, nullable: true}
  StoredObject:
    type: object
    fields:
      key: {type: string, required: true}
      size: {type: integer, nullable: true}
      modified: {type: string, nullable: true}
  Sweep:
    type: object
    fields:
      name: {type: string, required: true}
      index: {type: integer, required: true}
      count: {type: integer, required: true}
      most: {type: integer, minimum: 1.0, nullable: true}
  SweepState:
    type: object
    fields:
      name: {type: string, required: true}
      user: {type: string, required: true}
      project: {type: string, required: true}
      cluster: {type: string, required: true}
      count: {type: integer, required: true}
      most: {type: integer, nullable: true}
      waiting: {type: integer, required: true}
      running: {type: integer, required: true}
      ended: {type: integer, required: true}
  Template:
    type: object
    fields:
      image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', nullable: true}
      command: {type: array, minItems: 1, items: {type: string}, nullable: true}
      env: {type: object, values: {type: string}}
      ports: {type: array, default: [], maxItems: 16, items: {ref: Port}}
      volumes: {type: array, default: [], maxItems: 16, items: {ref: VolumeUse}}
      description: {type: string, maxLength: 64, nullable: true}
      vendor: {type: string, pattern: '^[a-z0-9]{1,32}$', nullable: true}
      name: {type: string, required: true}
      project: {type: string, nullable: true}
  Token:
    type: object
    fields:
      id: {type: string, required: true}
      name: {type: string, required: true}
      user: {type: string, required: true}
      createdAt: {type: string, required: true}
      expiresAt: {type: string, required: true}
      usedAt: {type: string, nullable: true}
  TriggerChange:
    type: object
    fields:
      job: {type: string, required: true}
      paused: {type: boolean, required: true}
  TriggerState:
    type: object
    fields:
      project: {type: string, required: true}
      repository: {type: string, required: true}
      job: {type: string, required: true}
      kind: {type: string, enum: [push, cron, object, scene], required: true}
      rule: {type: string, required: true}
      commit: {type: string, required: true}
      pinned: {type: boolean, default: false}
      paused: {type: boolean, default: false}
      nextAt: {type: string, nullable: true}
      firedAt: {type: string, nullable: true}
      waiting: {type: integer, default: 0}
      note: {type: string, nullable: true}
  Unit-Input:
    type: object
    fields:
      cpu: {type: integer, minimum: 1.0, maximum: 100000.0, required: true}
      memory: {type: string, required: true}
      storage: {type: string, default: 107374182400}
  Unit-Output:
    type: object
    fields:
      cpu: {type: integer, minimum: 1.0, maximum: 100000.0, required: true}
      memory: {type: string, required: true}
      storage: {type: string, default: 100Gi}
  Usage:
    type: object
    fields:
      month: {type: string, nullable: true}
      project: {type: string, nullable: true}
      user: {type: string, nullable: true}
      heldHours: {type: number, required: true}
      measuredHours: {type: number, required: true}
      usedHours: {type: number, nullable: true}
      simulated: {type: boolean, default: false}
  Use:
    type: object
    fields:
      seconds: {type: number, required: true}
      meanCards: {type: number, nullable: true}
      peakMemoryMiB: {type: integer, nullable: true}
      cardMemoryMiB: {type: integer, nullable: true}
  User:
    type: object
    fields:
      name: {type: string, required: true}
      displayName: {type: string, nullable: true}
      email: {type: string, nullable: true}
      emailNotices: {type: string, enum: [all, failures, none], default: all}
      administrator: {type: boolean, default: false}
      disabled: {type: boolean, default: false}
      account: {type: string, nullable: true}
      hasPassword: {type: boolean, default: false}
      singleSignOn: {type: boolean, default: false}
      createdAt: {type: string, required: true}
  UserChange:
    type: object
    fields:
      displayName: {type: string, maxLength: 64, nullable: true}
      email: {type: string, nullable: true}
      emailNotices: {type: string, enum: [all, failures, none], nullable: true}
      password: {type: string, nullable: true}
      currentPassword: {type: string, nullable: true}
      administrator: {type: boolean, nullable: true}
      disabled: {type: boolean, nullable: true}
      account: {type: string, maxLength: 64, nullable: true}
  View:
    type: object
    fields:
      onceMaxRequest: {type: integer, default: 0}
      remaining: {type: integer, default: 0}
  Volume:
    type: object
    fields:
      name: {type: string, required: true}
      project: {type: string, required: true}
      cluster: {type: string, required: true}
      size: {type: string, required: true}
      offer: {type: string, nullable: true}
      user: {type: string, required: true}
      createdAt: {type: string, required: true}
      usedBy: {type: array, default: [], items: {type: string}}
  VolumeUse:
    type: object
    fields:
      name: {type: string, required: true}
      path: {type: string, maxLength: 200, nullable: true}
      readOnly: {type: boolean, default: false}
